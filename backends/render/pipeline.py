"""Render a script: synthesise each line, verify it by ASR, and retry it until it passes or has no attempts left."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from sikia.backends.asr.error_rates import ErrorRateScorer
from sikia.backends.asr.loader import DEFAULT_RECOGNISER, load_recogniser
from sikia.backends.audio_encoding import FORMAT_BY_SUFFIX
from sikia.backends.audio_files import validate_unique_file_stems
from sikia.backends.config import DEFAULT_SEED, Config
from sikia.backends.errors import InputError
from sikia.backends.evaluation.quality_checks import get_cer_threshold
from sikia.backends.evaluation.result_cache import CACHE_KEY_LENGTH, ResultCache
from sikia.backends.filesystem import hash_repr
from sikia.backends.progress import ProgressTracker, ignore_progress, iterate_batches
from sikia.backends.render.asr_verification import AsrVerifier, RenderAttempt, compute_calibration_cers
from sikia.backends.render.manifest import RenderManifest
from sikia.backends.render.output_store import RenderStore, ResumeState
from sikia.backends.sentence_lists import Sentence, read_sentences
from sikia.backends.text.frontend import phonemise_sentence
from sikia.backends.text.lexicon import load_user_lexicon
from sikia.backends.text.types import Pause, PhonemisedText, Token
from sikia.backends.tts.base import SEED_RANGE, SynthesisRequest, Voice
from sikia.backends.tts.registry import VoiceRegistry

MAX_ATTEMPTS_PER_RUN = 3
# A stochastic voice is retried with its seed increased by this much per attempt.
RETRY_SEED_STEP = 1000
# A deterministic voice cycles through these speeds instead. Every second attempt also splits the line into clauses.
RETRY_SPEEDS = (1.0, 0.92, 1.08, 0.96, 1.04, 0.88)


@dataclass(frozen=True)
class RenderOptions:
    script: Path
    """A sentence list."""
    lang: str
    output_directory: Path
    """A run resumes from the state that earlier runs left here."""
    voice: str | None = None
    seed: int = DEFAULT_SEED
    redo: Collection[str] = ()
    """Ids of lines to synthesise again even if they passed."""
    recogniser: str | None = None
    """Defaults to the voice's recommended recogniser, or to `DEFAULT_RECOGNISER`."""
    calibration: Path | None = None
    """A sentence list in a directory of human recordings, from which to set the CER threshold."""
    use_ipa: bool = False
    accept: Collection[str] = ()
    """Ids of flagged lines to pass, after the user has listened to them."""
    suffix: str = ".wav"
    """Selects the format of the delivered audio files."""


@dataclass(frozen=True)
class _PendingLine:
    """A line that has not passed yet."""

    line: Sentence
    phonemised_text: PhonemisedText
    resume_state: ResumeState
    best_attempt: RenderAttempt | None = None
    """The best attempt of the current run."""


def render_script(
    config: Config, options: RenderOptions, progress: ProgressTracker = ignore_progress
) -> RenderManifest:
    """Render `options.script` into `options.output_directory`, and write and return the manifest.

    A line that fails every attempt raises no exception: it is listed in the manifest's `failed_lines`.

    Raises:
        InputError: The script or an option is invalid.
    """
    voice = VoiceRegistry(config).get_voice(options.voice, options.lang)
    lines = read_sentences(options.script)
    _validate_options(options, lines)
    verifier = _build_verifier(config, options, voice, progress)
    store = RenderStore(options.output_directory, options.suffix)

    voice_key = voice.get_cache_key()
    pending_lines = [
        pending_line
        for line in progress(lines, "Reading")
        if (pending_line := _prepare_line(line, options, voice_key, verifier, store))
    ]
    batch_size = max(voice.batch_size, verifier.recogniser.batch_size)
    for batch in iterate_batches(pending_lines, batch_size, progress, "Rendering"):
        _render_batch(batch, voice, options.seed, verifier, store)

    manifest = RenderManifest(
        provenance=voice.get_provenance(options.seed, options.use_ipa),
        lang=options.lang,
        recogniser=verifier.recogniser.name,
        recogniser_weights=verifier.recogniser.weights_hash,
        cer_threshold=verifier.cer_threshold,
        chapters=store.write_chapters(lines),
        lines=[store.export_line(line) for line in lines],
    )
    store.write_manifest(manifest)
    return manifest


def _validate_options(options: RenderOptions, lines: list[Sentence]) -> None:
    line_ids = [line.id for line in lines]
    validate_unique_file_stems(line_ids)
    if unknown_ids := sorted({*options.redo, *options.accept} - set(line_ids)):
        raise InputError(f"{options.script.name} has no line with the id {unknown_ids[0]!r}.")
    if options.suffix not in FORMAT_BY_SUFFIX:
        format_names = ", ".join(suffix.removeprefix(".") for suffix in FORMAT_BY_SUFFIX)
        raise InputError(f"format must be one of {format_names}, got {options.suffix.removeprefix('.')!r}.")


def _build_verifier(config: Config, options: RenderOptions, voice: Voice, progress: ProgressTracker) -> AsrVerifier:
    recogniser_name = options.recogniser or voice.recommended_recogniser or DEFAULT_RECOGNISER
    recogniser = load_recogniser(recogniser_name, options.lang, config.models)
    scorer = ErrorRateScorer(options.lang, load_user_lexicon(config, options.lang), recogniser.use_broad_phones)
    cache = ResultCache(options.output_directory)
    calibration_cers = []
    if options.calibration:
        calibration_cers = compute_calibration_cers(options.calibration, recogniser, scorer, cache, progress)
    return AsrVerifier(recogniser, scorer, get_cer_threshold(recogniser_name, options.lang, calibration_cers), cache)


def _prepare_line(
    line: Sentence, options: RenderOptions, voice_key: str, verifier: AsrVerifier, store: RenderStore
) -> _PendingLine | None:
    """Reconcile `line` with its stored state, and return it if it needs synthesis.

    Returns None for a line that has passed, has just been accepted, or cannot be phonemised.
    """
    try:
        phonemised_text = phonemise_sentence(line, options.lang, verifier.scorer.lexicon, options.use_ipa)
    except InputError as error:
        failure = RenderAttempt(audio=None, flags=("unreadable",), error=str(error))
        store.save_attempt(line, failure, attempt_count=0, unread=(), resume_state=ResumeState("", 0))
        return None

    input_key = hash_repr([line.text, phonemised_text.ipa, voice_key, options.seed], CACHE_KEY_LENGTH)
    stored_state = store.load_resume_state(line)
    if stored_state and stored_state.input_key != input_key:
        stored_state = None
    # Continuing the attempt count selects a new seed or speed, instead of repeating an earlier attempt.
    resume_state = ResumeState(input_key, stored_state.total_attempt_count if stored_state else 0, verifier.cache_key)
    pending_line = _PendingLine(line, phonemised_text, resume_state)

    if line.id in options.accept:
        stored_attempt = store.load_attempt(line) if stored_state else None
        if not stored_attempt:
            raise InputError(f"Cannot accept {line.id!r}: it has no audio for this text and voice. Render it first.")
        _save_attempt(store, pending_line, stored_attempt, store.load_result(line).attempts, accepted=True)
        return None
    if not stored_state or line.id in options.redo:
        return pending_line

    result = store.load_result(line)
    needs_verification = stored_state.verifier_key != verifier.cache_key and not result.accepted
    if needs_verification and (stored_attempt := store.load_attempt(line)) and stored_attempt.audio:
        (verified_attempt,) = verifier.verify_batch([line.text], [stored_attempt.audio])
        _save_attempt(store, pending_line, verified_attempt, result.attempts)
    return None if store.has_passed(line) else pending_line


def _render_batch(
    pending_lines: list[_PendingLine], voice: Voice, seed: int, verifier: AsrVerifier, store: RenderStore
) -> None:
    """Synthesise and verify `pending_lines`, retrying the failures. Each line's best attempt is saved every round."""
    for attempt_count in range(1, MAX_ATTEMPTS_PER_RUN + 1):
        outputs = voice.synthesise_batch([_build_next_request(pending, voice, seed) for pending in pending_lines])
        attempts = verifier.verify_batch([pending.line.text for pending in pending_lines], outputs)
        failed_lines = []
        for pending, attempt in zip(pending_lines, attempts, strict=True):
            best_attempt = min(attempt, pending.best_attempt or attempt, key=_get_attempt_sort_key)
            total_attempt_count = pending.resume_state.total_attempt_count + 1
            resume_state = replace(pending.resume_state, total_attempt_count=total_attempt_count)
            updated_line = replace(pending, resume_state=resume_state, best_attempt=best_attempt)
            _save_attempt(store, updated_line, best_attempt, attempt_count)
            if best_attempt.flags:
                failed_lines.append(updated_line)
        if not failed_lines:
            return
        pending_lines = failed_lines


def _save_attempt(
    store: RenderStore, pending: _PendingLine, attempt: RenderAttempt, attempt_count: int, *, accepted: bool = False
) -> None:
    store.save_attempt(
        pending.line,
        attempt,
        attempt_count=attempt_count,
        unread=pending.phonemised_text.unread,
        resume_state=pending.resume_state,
        accepted=accepted,
    )


def _build_next_request(pending: _PendingLine, voice: Voice, seed: int) -> SynthesisRequest:
    """Vary the request with the attempt index, so that each retry produces different audio."""
    attempt_index = pending.resume_state.total_attempt_count
    if voice.is_stochastic:
        # The first attempt uses `seed` unchanged, so that an out-of-range seed is rejected and not wrapped.
        retry_seed = (seed + RETRY_SEED_STEP * attempt_index) % len(SEED_RANGE) if attempt_index else seed
        return SynthesisRequest(pending.phonemised_text, retry_seed)
    phonemised_text = _split_at_clauses(pending.phonemised_text) if attempt_index % 2 else pending.phonemised_text
    return SynthesisRequest(phonemised_text, seed, RETRY_SPEEDS[attempt_index % len(RETRY_SPEEDS)])


def _split_at_clauses(phonemised_text: PhonemisedText) -> PhonemisedText:
    """Turn clause punctuation into full stops, so that each clause is synthesised as a sentence."""
    units = tuple(
        Pause(".") if isinstance(unit, Pause) and unit.text in ",;:" else unit for unit in phonemised_text.units
    )
    return replace(phonemised_text, tokens=(Token(phonemised_text.text, "word", units),))


def _get_attempt_sort_key(attempt: RenderAttempt) -> tuple[bool, int, float]:
    """Sort the best attempt first: one that has audio, then the fewest flags, then the lowest CER."""
    return attempt.audio is None, len(attempt.flags), attempt.character_error_rate or 0
