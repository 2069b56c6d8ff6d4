"""Stimulus preprocessing: validation, resampling, silence trimming and loudness normalisation.

These steps remove the cues, other than the speech itself, by which a listener could identify a system.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from functools import partial

import numpy as np

from sikia.backends.audio import ENERGY_FRAME_S, MAX_CLIPPED_SAMPLE_RATIO, Audio
from sikia.backends.audio_files import REFERENCE_SYSTEM, normalise_file_name
from sikia.backends.errors import InputError
from sikia.backends.progress import ProgressTracker, ignore_progress
from sikia.backends.sentence_lists import Sentence
from sikia.db.records import Stimulus
from sikia.listening.stimuli.discovery import StimulusSet, StimulusSource, map_utterance_ids
from sikia.listening.stimuli.signal_generation import apply_low_pass, can_apply_low_pass, create_degraded_stimulus
from sikia.listening.studies.model import StimulusManifest, UtteranceInfo
from sikia.listening.studies.protocols import ANCHOR_CUTOFFS_HZ, DEGRADED_SYSTEM, ListeningProtocol
from sikia.listening.studies.settings import StudySettings

MIN_LOUDNESS_LUFS = -60.0
TARGET_LOUDNESS_LUFS = -23.0
MAX_PEAK_DBFS = -1.0
# A warning is issued if peaks force the common loudness further than this below the target.
LOUDNESS_WARNING_THRESHOLD_DB = 3
# At higher rates, low-end phones resample poorly, and downloads grow with no audible benefit.
MAX_SAMPLE_RATE_HZ = 48_000
MAX_REPORTED_PROBLEM_COUNT = 100

# Trimming keeps this much of the original audio at each end, then adds digital silence.
TRIM_MARGIN_S = 0.05
EDGE_SILENCE_S = 0.1
# Relative to the loudest frame.
SILENCE_THRESHOLD_DB = 50.0
# A window is background noise if it is this long, this steady and this far below the speech level. No phone is.
NOISE_WINDOW_FRAME_COUNT = round(0.2 / ENERGY_FRAME_S)
MAX_NOISE_DEVIATION_DB = 3
MIN_SPEECH_TO_NOISE_DB = 20
SPEECH_LEVEL_PERCENTILE = 90
NOISE_FLOOR_MARGIN_DB = 3

AudioTransform = Callable[[Audio], Audio]


@dataclass(frozen=True)
class _TrimmedStimulus:
    """A stimulus after resampling and trimming, and before loudness normalisation."""

    system: str
    utterance_id: str
    audio: Audio
    metadata: dict[str, str | float]


def preprocess_stimuli(
    stimulus_set: StimulusSet, settings: StudySettings, progress: ProgressTracker = ignore_progress
) -> tuple[StimulusManifest, list[Stimulus]]:
    """Validate every source, and convert it to mono FLAC with a common sample rate, edge silence and loudness.

    MUSHRA anchors and attention-check stimuli are added if `settings` needs them. Each source is loaded three times
    (to validate, measure and normalise), so that only the compressed results are ever all in memory.

    Returns:
        The manifest, whose `warnings` lists problems that do not prevent the study, and the stimuli.

    Raises:
        InputError: A source is missing, unreadable or silent. The message lists all such sources.
    """
    sources, keys_without_reference, reference_warnings = _handle_partial_reference(
        stimulus_set.sources, settings.protocol
    )
    utterance_ids = map_utterance_ids(sources)
    sample_rates, source_warnings = _validate_sources(sources, utterance_ids, progress)
    sample_rate, sample_rate_warnings = _select_sample_rate(sample_rates, settings)
    anchors, anchor_warnings = _select_anchors(sample_rate, sample_rates, settings.protocol)
    transforms = _build_transforms(list(sample_rates), anchors, settings)

    def load_trimmed_stimuli(step_name: str) -> Iterator[_TrimmedStimulus]:
        for source in progress(sources, step_name):
            yield from _load_and_trim(
                source, utterance_ids[normalise_file_name(source.utterance_id)], sample_rate, transforms[source.system]
            )

    loudnesses_lufs, target_lufs, loudness_warnings = _measure_loudness(load_trimmed_stimuli("Measuring"))
    stimuli = []
    max_durations_s: dict[str, float] = defaultdict(float)
    max_sizes_bytes: dict[str, int] = defaultdict(int)
    for trimmed, loudness_lufs in zip(load_trimmed_stimuli("Normalising"), loudnesses_lufs, strict=True):
        stimulus = _encode_stimulus(trimmed, gain_db=target_lufs - loudness_lufs)
        stimuli.append(stimulus)
        utterance_id = stimulus.utterance_id
        max_durations_s[utterance_id] = max(max_durations_s[utterance_id], trimmed.audio.duration_s)
        max_sizes_bytes[utterance_id] = max(max_sizes_bytes[utterance_id], len(stimulus.flac))

    sentences = {normalise_file_name(sentence.id): sentence for sentence in stimulus_set.sentences}
    utterances = {}
    for key, utterance_id in sorted(utterance_ids.items()):
        sentence = sentences.get(key, Sentence(utterance_id, text=""))
        utterances[utterance_id] = UtteranceInfo(
            text=sentence.text,
            category=sentence.category,
            duration_s=max_durations_s[utterance_id],
            flac_size_bytes=max_sizes_bytes[utterance_id],
        )
    manifest = StimulusManifest(
        systems=list(sample_rates),
        utterances=utterances,
        sample_rate=sample_rate,
        loudness_lufs=target_lufs,
        warnings=[*reference_warnings, *source_warnings, *sample_rate_warnings, *anchor_warnings, *loudness_warnings],
        anchors=anchors,
        without_reference=[utterance_ids[key] for key in keys_without_reference],
    )
    return manifest, stimuli


def _handle_partial_reference(
    sources: list[StimulusSource], protocol: ListeningProtocol
) -> tuple[list[StimulusSource], list[str], list[str]]:
    """Drop the utterances that have no reference recording, if every trial of `protocol` presents the reference.

    Returns:
        The sources to use, the normalised ids of their utterances that have no reference, and warnings.
    """
    all_keys = {normalise_file_name(source.utterance_id) for source in sources}
    recorded_keys = {
        normalise_file_name(source.utterance_id) for source in sources if source.system == REFERENCE_SYSTEM
    }
    missing_keys = sorted(all_keys - recorded_keys)
    if not recorded_keys or not missing_keys:
        return sources, [], []
    summary = f"The reference lacks {len(missing_keys)} of the {len(all_keys)} sentences"
    conditions = protocol.build_conditions(list({source.system for source in sources}))
    if protocol.shows_reference or all(REFERENCE_SYSTEM in condition for condition in conditions):
        usable_sources = [source for source in sources if normalise_file_name(source.utterance_id) in recorded_keys]
        return usable_sources, [], [f"{summary}. Every trial of this test needs it, so those sentences are excluded."]
    return sources, missing_keys, [f"{summary}, so it is rated on fewer sentences than the other systems."]


def _validate_sources(
    sources: list[StimulusSource], utterance_ids: Mapping[str, str], progress: ProgressTracker
) -> tuple[dict[str, set[int]], list[str]]:
    """Load every source, and return each system's sample rates and the warnings. Raise `InputError` on any error."""
    errors = []
    warnings = []
    sample_rates: dict[str, set[int]] = {source.system: set() for source in sources}
    names_by_key: dict[tuple[str, str], str] = {}
    names_by_hash: dict[str, str] = {}
    for source in progress(sources, "Checking"):
        name = source.display_name
        first_name = names_by_key.setdefault((source.system, normalise_file_name(source.utterance_id)), name)
        if first_name != name:
            errors.append(f"{name} and {first_name} are two files for one sentence.")
        try:
            audio = source.load_audio()
        except InputError as error:
            errors.append(str(error) if name in str(error) else f"{name}: {error}")
            continue
        sample_rates[source.system].add(audio.sample_rate)
        # Loudness normalisation would amplify the noise floor of a near-silent file to speech level.
        if audio.loudness_lufs < MIN_LOUDNESS_LUFS:
            errors.append(f"{name} is silent (below {MIN_LOUDNESS_LUFS:g} LUFS).")
            continue
        # Clipping and duplicate output may be the system behaviour under test, so they are only warnings.
        if audio.clipped_sample_ratio > MAX_CLIPPED_SAMPLE_RATIO:
            warnings.append(f"{name} is clipped ({audio.clipped_sample_ratio:.2%} of its samples).")
        first_name = names_by_hash.setdefault(audio.content_hash, name)
        if first_name != name:
            warnings.append(f"{name} is a duplicate of {first_name}.")
    errors += [
        f"{system}/{utterance_id} is missing."
        for system in sample_rates
        for key, utterance_id in utterance_ids.items()
        if (system, key) not in names_by_key and system != REFERENCE_SYSTEM
    ]
    if errors:
        raise InputError(f"The study was not saved. {_format_problems(errors + warnings)}")
    return sample_rates, warnings


def _format_problems(problems: list[str]) -> str:
    text = " ".join(problems[:MAX_REPORTED_PROBLEM_COUNT])
    omitted_count = len(problems) - MAX_REPORTED_PROBLEM_COUNT
    return f"{text} And {omitted_count} more." if omitted_count > 0 else text


def _select_sample_rate(sample_rates: Mapping[str, set[int]], settings: StudySettings) -> tuple[int, list[str]]:
    """Return the study's sample rate, and a warning if the `sample_rates` of the systems differ."""
    distinct_rates = {rate for system_rates in sample_rates.values() for rate in system_rates}
    requested_rate = max(distinct_rates) if settings.sample_rate == "highest" else min(distinct_rates)
    sample_rate = min(requested_rate, MAX_SAMPLE_RATE_HZ)
    if len(distinct_rates) == 1:
        return sample_rate, []
    rate_list = "; ".join(
        f"{system} {', '.join(map(str, sorted(system_rates)))} Hz" for system, system_rates in sample_rates.items()
    )
    warning = f"Sample rates differ ({rate_list}). All clips are resampled to {sample_rate} Hz."
    if sample_rate > min(distinct_rates):
        warning += ' Listeners may hear the difference in bandwidth: sample_rate = "lowest" removes it.'
    return sample_rate, [warning]


def _select_anchors(
    sample_rate: int, sample_rates: Mapping[str, set[int]], protocol: ListeningProtocol
) -> tuple[list[str], list[str]]:
    """Return the MUSHRA anchors whose cut-off is within the reference's bandwidth, and a warning for each other one."""
    if not protocol.has_anchors:
        return [], []
    reference_rate = min(sample_rate, *sample_rates[REFERENCE_SYSTEM])
    anchors = [name for name, cutoff_hz in ANCHOR_CUTOFFS_HZ.items() if can_apply_low_pass(reference_rate, cutoff_hz)]
    if not anchors:
        raise InputError(
            f"At {reference_rate} Hz, MUSHRA's low-pass anchors would be identical to the reference. "
            'Use recordings of 16 kHz or more, or test = "sliders".'
        )
    warnings = [
        f"At {reference_rate} Hz, {name} would be identical to the reference, so it is omitted."
        for name in ANCHOR_CUTOFFS_HZ
        if name not in anchors
    ]
    return anchors, warnings


def _build_transforms(
    systems: list[str], anchors: list[str], settings: StudySettings
) -> dict[str, dict[str, AudioTransform]]:
    """Return, for each system, the transforms that derive generated stimuli from it, by generated system name.

    Anchors derive from the reference. Attention-check stimuli derive from the first other system, if there is one.
    """
    transforms: dict[str, dict[str, AudioTransform]] = {system: {} for system in systems}
    for anchor in anchors:
        transforms[REFERENCE_SYSTEM][anchor] = partial(apply_low_pass, cutoff_hz=ANCHOR_CUTOFFS_HZ[anchor])
    if settings.attention_checks:
        source_system = next((system for system in systems if system != REFERENCE_SYSTEM), REFERENCE_SYSTEM)
        transforms[source_system][DEGRADED_SYSTEM] = create_degraded_stimulus
    return transforms


def _load_and_trim(
    source: StimulusSource, utterance_id: str, sample_rate: int, transforms: Mapping[str, AudioTransform]
) -> Iterator[_TrimmedStimulus]:
    """Yield the resampled and trimmed audio of `source`, then the result of each of `transforms` on it."""
    original = source.load_audio()
    audio = _normalise_silence(original.resample(sample_rate))
    # Metadata keys are column names of clips.csv.
    metadata: dict[str, str | float] = {"file": source.display_name} if source.is_file else {}
    if source.provenance:
        metadata |= asdict(source.provenance)
    metadata |= {"rate_hz": original.sample_rate, "seconds": round(original.duration_s, 3)}
    yield _TrimmedStimulus(source.system, utterance_id, audio, metadata)
    for generated_system, transform in transforms.items():
        yield _TrimmedStimulus(generated_system, utterance_id, transform(audio), {"made_from": source.display_name})


def _normalise_silence(audio: Audio) -> Audio:
    """Trim the leading and trailing silence or background noise, and add `EDGE_SILENCE_S` of silence at each end."""
    audio = audio.remove_dc_offset()  # A DC offset would count as signal.
    threshold_db = _compute_trim_threshold_db(audio.compute_frame_levels_db())
    # Padding before trimming gives the full margin to audio whose speech starts at the first sample.
    padded = audio.apply_fade().pad_silence(TRIM_MARGIN_S, TRIM_MARGIN_S)
    trimmed = padded.trim_silence(threshold_db, TRIM_MARGIN_S)
    return trimmed.apply_fade().pad_silence(EDGE_SILENCE_S, EDGE_SILENCE_S)


def _compute_trim_threshold_db(frame_levels_db: np.ndarray) -> float:
    """Return the trimming threshold in dB below the loudest frame, kept above the noise floor if there is one."""
    if len(frame_levels_db) <= NOISE_WINDOW_FRAME_COUNT:
        return SILENCE_THRESHOLD_DB
    windows = np.lib.stride_tricks.sliding_window_view(frame_levels_db, NOISE_WINDOW_FRAME_COUNT)
    quietest_window = windows[windows.mean(axis=1).argmin()]
    speech_level_db = np.percentile(frame_levels_db, SPEECH_LEVEL_PERCENTILE)
    is_steady = quietest_window.std() < MAX_NOISE_DEVIATION_DB
    if is_steady and quietest_window.mean() < speech_level_db - MIN_SPEECH_TO_NOISE_DB:
        return min(SILENCE_THRESHOLD_DB, float(frame_levels_db.max() - quietest_window.max() - NOISE_FLOOR_MARGIN_DB))
    return SILENCE_THRESHOLD_DB


def _measure_loudness(stimuli: Iterable[_TrimmedStimulus]) -> tuple[list[float], float, list[str]]:
    """Return each stimulus's integrated loudness (LUFS), the common loudness to normalise to, and warnings.

    The common loudness is `TARGET_LOUDNESS_LUFS`, lowered until no peak exceeds `MAX_PEAK_DBFS`. A limiter is not used,
    because it would alter the audio under test.
    """
    loudnesses_lufs = []
    target_lufs = TARGET_LOUDNESS_LUFS
    limiting_stimulus_name = ""
    for stimulus in stimuli:
        loudness_lufs = stimulus.audio.loudness_lufs
        loudnesses_lufs.append(loudness_lufs)
        max_loudness_lufs = loudness_lufs - 20 * math.log10(stimulus.audio.peak) + MAX_PEAK_DBFS
        if max_loudness_lufs < target_lufs:
            target_lufs = max_loudness_lufs
            limiting_stimulus_name = f"{stimulus.system}/{stimulus.utterance_id}"
    warnings = []
    if (reduction_db := TARGET_LOUDNESS_LUFS - target_lufs) > LOUDNESS_WARNING_THRESHOLD_DB:
        warnings.append(
            f"Every clip is {reduction_db:.0f} dB below the target of {TARGET_LOUDNESS_LUFS:g} LUFS, to avoid clipping "
            f"a peak in {limiting_stimulus_name}. Check that file for a click."
        )
    return loudnesses_lufs, target_lufs, warnings


def _encode_stimulus(trimmed: _TrimmedStimulus, gain_db: float) -> Stimulus:
    flac = trimmed.audio.apply_gain(10 ** (gain_db / 20)).encode("FLAC")
    metadata = trimmed.metadata | {
        "gain_db": round(gain_db, 2),
        "delivered_seconds": round(trimmed.audio.duration_s, 3),
    }
    return Stimulus(trimmed.system, trimmed.utterance_id, metadata, flac)
