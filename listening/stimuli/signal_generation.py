"""Generated audio: MUSHRA anchors, attention-check stimuli, volume calibration chimes and the Huggins pitch."""

import numpy as np

from sikia.backends.audio import Audio, concatenate_audio

ANCHOR_TRANSITION_WIDTH_HZ = 500
ANCHOR_STOPBAND_ATTENUATION_DB = 60

SCRAMBLED_BLOCKS_PER_S = 12
RING_MODULATION_HZ = 170
# The standard deviation of the added noise, relative to that of the speech.
DEGRADATION_NOISE_RATIO = 0.3

CHIME_SAMPLE_RATE_HZ = 16_000
CHIME_NOTE_DURATION_S = 0.4
CHIME_PITCHES_HZ = (262, 330, 392, 523, 392, 330)
CHIME_HARMONIC_COUNT = 5
CHIME_DECAY_PER_S = 5

HEADPHONE_ROUND_COUNT = 6
HEADPHONE_SAMPLE_RATE_HZ = 8_000
HUGGINS_PITCH_HZ = 600
# The half-width of the phase-inverted band, as a fraction of `HUGGINS_PITCH_HZ`.
HUGGINS_BANDWIDTH_RATIO = 0.06
BURST_NUMBERS = (1, 2, 3)
BURST_DURATION_S = 0.8
BURST_GAP_S = 0.3
BURST_FADE_S = 0.02

# Upper bounds for the audio of one set-up step: the volume step, or one round of the headphone check.
MAX_SETUP_STEP_DURATION_S = 4
MAX_SETUP_STEP_BYTES = 80_000


def can_apply_low_pass(sample_rate: int, cutoff_hz: int) -> bool:
    """Return whether the filter's stopband starts below the Nyquist frequency."""
    return cutoff_hz + ANCHOR_TRANSITION_WIDTH_HZ < sample_rate / 2


def apply_low_pass(audio: Audio, cutoff_hz: int) -> Audio:
    """Create a MUSHRA anchor with a zero-delay, Kaiser-window FIR filter.

    The response is within the mask of ITU-R BS.1534: flat up to `cutoff_hz`, and more than 50 dB down 500 Hz above it.
    """
    from scipy import signal

    nyquist_hz = audio.sample_rate / 2
    tap_count, beta = signal.kaiserord(ANCHOR_STOPBAND_ATTENUATION_DB, ANCHOR_TRANSITION_WIDTH_HZ / nyquist_hz)
    taps = signal.firwin(
        tap_count | 1,  # An odd length has an integer group delay, which the "same" convolution removes.
        cutoff_hz + ANCHOR_TRANSITION_WIDTH_HZ / 2,
        window=("kaiser", beta),
        fs=audio.sample_rate,
    )
    return Audio(signal.fftconvolve(audio.samples, taps, "same").astype(np.float32), audio.sample_rate)


def create_degraded_stimulus(audio: Audio) -> Audio:
    """Degrade speech for an attention check, so that an attentive listener rates it low on any question.

    Short blocks are shuffled and time-reversed, then ring-modulated and mixed with white noise. Deterministic.
    """
    rng = np.random.default_rng(0)
    block_length = audio.sample_rate // SCRAMBLED_BLOCKS_PER_S
    blocks = np.array_split(audio.samples, max(1, len(audio.samples) // block_length))
    scrambled = np.concatenate([blocks[index][::-1] for index in rng.permutation(len(blocks))])
    carrier = np.sin(2 * np.pi * RING_MODULATION_HZ * np.arange(len(scrambled)) / audio.sample_rate)
    noise = rng.normal(0, DEGRADATION_NOISE_RATIO * audio.samples.std(), len(scrambled))
    return Audio((scrambled * carrier + noise).astype(np.float32), audio.sample_rate)


def generate_volume_chimes(loudness_lufs: float) -> Audio:
    """Generate harmonic notes in the speech band, at `loudness_lufs`, for the listener to set the volume by.

    Speech is not used, because no listener may hear one of the study's sentences twice.
    """
    times_s = np.arange(round(CHIME_NOTE_DURATION_S * CHIME_SAMPLE_RATE_HZ)) / CHIME_SAMPLE_RATE_HZ
    envelope = np.exp(-CHIME_DECAY_PER_S * times_s)
    notes = []
    for pitch_hz in CHIME_PITCHES_HZ:
        waveform = sum(
            np.sin(2 * np.pi * pitch_hz * harmonic * times_s) / harmonic
            for harmonic in range(1, CHIME_HARMONIC_COUNT + 1)
        )
        notes.append(Audio((envelope * waveform).astype(np.float32), CHIME_SAMPLE_RATE_HZ).apply_fade())
    chimes = concatenate_audio(notes).apply_gain(0.1)  # Keeps the samples within [-1, 1] for the loudness meter.
    return chimes.apply_gain(10 ** ((loudness_lufs - chimes.loudness_lufs) / 20))


def generate_huggins_pitch(correct_burst: int, seed: int, loudness_lufs: float) -> tuple[Audio, Audio]:
    """Generate one round of the headphone check (Milne et al., 2021): three white-noise bursts, in stereo.

    In burst number `correct_burst`, a narrow band is phase-inverted between the ears, and is perceived as a faint
    tone. Each channel alone is white noise, so the tone is inaudible on loudspeakers.

    Returns:
        The left and the right channel.
    """
    rng = np.random.default_rng(seed)
    sample_count = int(BURST_DURATION_S * HEADPHONE_SAMPLE_RATE_HZ)
    frequencies_hz = np.fft.rfftfreq(sample_count, 1 / HEADPHONE_SAMPLE_RATE_HZ)
    is_in_band = np.abs(frequencies_hz / HUGGINS_PITCH_HZ - 1) <= HUGGINS_BANDWIDTH_RATIO
    noise_rms = 10 ** ((loudness_lufs - 3) / 20)
    left_bursts = []
    right_bursts = []
    for burst_number in BURST_NUMBERS:
        spectrum = np.fft.rfft(rng.normal(0, noise_rms, sample_count))
        right_spectrum = np.where(is_in_band, -spectrum, spectrum) if burst_number == correct_burst else spectrum
        left_bursts.append(_synthesise_burst(spectrum))
        right_bursts.append(_synthesise_burst(right_spectrum))
    return concatenate_audio(left_bursts), concatenate_audio(right_bursts)


def _synthesise_burst(spectrum: np.ndarray) -> Audio:
    burst = Audio(np.fft.irfft(spectrum).astype(np.float32), HEADPHONE_SAMPLE_RATE_HZ)
    return burst.apply_fade(BURST_FADE_S, BURST_FADE_S).pad_silence(0, BURST_GAP_S)
