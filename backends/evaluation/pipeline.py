"""Evaluate voices or directories of clips on a sentence list, optionally against reference recordings."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path

from sikia.backends.asr.error_rates import ErrorRateScorer
from sikia.backends.asr.loader import load_recogniser
from sikia.backends.audio_files import REFERENCE_SYSTEM, find_audio_files_by_id, validate_unique_file_stems
from sikia.backends.config import Config
from sikia.backends.errors import InputError, ModelError
from sikia.backends.evaluation.aggregation import PairedDifference, SystemSummary, compare_systems, summarise_systems
from sikia.backends.evaluation.clip_collection import ClipCollector
from sikia.backends.evaluation.clip_evaluator import ClipEvaluator
from sikia.backends.evaluation.quality_checks import CerThreshold, get_cer_threshold
from sikia.backends.evaluation.result_cache import OptionalMetricRunner, ResultCache
from sikia.backends.evaluation.sweep import VoiceCandidate, list_voice_candidates
from sikia.backends.evaluation.types import ClipMetrics, EvaluationOptions, get_stress_test_path
from sikia.backends.models.conversion_cache import hash_file_stats
from sikia.backends.progress import ProgressTracker, ignore_progress, iterate_batches
from sikia.backends.sentence_lists import Sentence, read_sentences
from sikia.backends.text.lexicon import load_user_lexicon

# Inside the data directory. The runs stored there share one result cache.
EVALUATIONS_DIRECTORY_NAME = "evaluations"
MAX_SYSTEMS_IN_TITLE = 4
RUN_NAME_LENGTH = 10


@dataclass(frozen=True)
class Evaluation:
    """The results of one run. The reference recordings come last in `clips` and `systems`."""

    title: str
    lang: str
    recogniser: str
    recogniser_weights: str | None
    """A hash of the ASR model's weights, or None if the model failed to load."""
    cer_threshold: CerThreshold
    clips: list[ClipMetrics]
    systems: dict[str, SystemSummary]
    pairs: list[PairedDifference]
    not_measured: dict[str, str]
    """The reason for each unavailable metric, phrased to follow "because"."""
    directory: Path
    """The run directory. Its `clips` subdirectory has the layout of a listening study."""

    def get_relative_path(self, audio_path: Path) -> Path:
        """Return a clip's `audio_path` relative to the run directory."""
        return audio_path.resolve().relative_to(self.directory.resolve())


def run_evaluation(
    config: Config,
    options: EvaluationOptions,
    output_directory: Path | None = None,
    progress: ProgressTracker = ignore_progress,
) -> Evaluation:
    """Collect every system's clips, compute their metrics and compare the systems.

    Clips and cached results go to `output_directory`, which defaults to a directory under the data directory that is
    named by a hash of the inputs. `storage.save_evaluation` writes the reports.

    Raises:
        InputError: `options` names no system, or a sentence or directory is unusable.
    """
    scorer = ErrorRateScorer(options.lang, load_user_lexicon(config, options.lang), ignore_spaces=True)
    sentences = _load_sentences(options, scorer)
    candidates = list_voice_candidates(config, options)
    evaluations_directory = config.data_directory / EVALUATIONS_DIRECTORY_NAME
    cache = ResultCache(output_directory or evaluations_directory)
    run_directory = output_directory or evaluations_directory / compute_run_name(options, sentences, candidates)
    metric_runner = OptionalMetricRunner(cache)

    collector = ClipCollector(options, sentences, scorer.lexicon, run_directory / "clips", cache, metric_runner)
    systems = collector.collect_systems(candidates, progress)
    collected_clips = [clip for system in systems for clip in system.clips]

    not_measured = {}
    try:
        recogniser = load_recogniser(options.recogniser, options.lang, config.models)
        scorer = replace(scorer, use_broad_phones=recogniser.use_broad_phones)
    except ModelError as error:
        recogniser = None
        not_measured["intelligibility"] = str(error)

    evaluator = ClipEvaluator(options, recogniser, scorer, cache, metric_runner)
    batches = iterate_batches(collected_clips, recogniser.batch_size if recogniser else 1, progress, "Listening")
    analyses = [analysis for batch in batches for analysis in evaluator.analyse_batch(batch)]
    references = {
        analysis.clip.sentence.id: analysis
        for analysis in analyses
        if analysis.clip.system == REFERENCE_SYSTEM and analysis.clip.path
    }
    reference_cers = [
        reference.error_rates.character_error_rate for reference in references.values() if reference.error_rates
    ]
    cer_threshold = get_cer_threshold(options.recogniser, options.lang, reference_cers)
    clips = [
        evaluator.compute_metrics(analysis, references, cer_threshold) for analysis in progress(analyses, "Comparing")
    ]

    not_measured |= metric_runner.unavailable_reasons
    if not references:
        not_measured["voice and timing"] = "there are no reference recordings to compare with"
    if options.quick:
        not_measured["voice, timing and predicted quality"] = "a quick run was requested"
    if scorer.use_broad_phones:
        not_measured["word error rate"] = (
            "this recogniser cannot transcribe Sinhala, so only broad phone classes are compared"
        )
    return Evaluation(
        title=_build_title(options, [system.name for system in systems if system.name != REFERENCE_SYSTEM]),
        lang=options.lang,
        recogniser=options.recogniser,
        recogniser_weights=recogniser.weights_hash if recogniser else None,
        cer_threshold=cer_threshold,
        clips=clips,
        systems=summarise_systems(clips, {system.name: system.voice for system in systems}),
        pairs=compare_systems(clips),
        not_measured=not_measured,
        directory=run_directory,
    )


def compute_run_name(options: EvaluationOptions, sentences: list[Sentence], candidates: list[VoiceCandidate]) -> str:
    """Hash the inputs of a run into a directory name.

    Repeating a run reuses its directory. New weights or clips get a new directory, so earlier reports are kept.
    """
    sentence_ids = [sentence.id for sentence in sentences]
    source_directories = [*options.clips, *([options.reference] if options.reference else [])]
    clip_paths = [
        path for directory in source_directories for path in find_audio_files_by_id(directory, sentence_ids).values()
    ]
    clips_hash = hash_file_stats(clip_paths)
    voice_keys = [candidate.voice.get_cache_key() for candidate in candidates]

    # Existing run directories were named by a `repr` in which these two classes were called Request and Line.
    options_repr = _format_dataclass("Request", replace(options, texts=None))
    sentences_repr = ", ".join(_format_dataclass("Line", sentence) for sentence in sentences)
    description = f"({options_repr}, [{sentences_repr}], {voice_keys!r}, {clips_hash!r})"
    return hashlib.sha256(description.encode()).hexdigest()[:RUN_NAME_LENGTH]


def _format_dataclass(class_name: str, instance: object) -> str:
    """Return the `repr` of a dataclass `instance`, with `class_name` in place of its own class name."""
    return class_name + repr(instance).removeprefix(type(instance).__qualname__)


def _build_title(options: EvaluationOptions, system_names: list[str]) -> str:
    if len(system_names) <= MAX_SYSTEMS_IN_TITLE:
        systems = ", ".join(system_names)
    else:
        systems = f"{system_names[0]} to {system_names[-1]}"
    return f"{systems} on {options.texts.name if options.texts else 'the stress test'}"


def _load_sentences(options: EvaluationOptions, scorer: ErrorRateScorer) -> list[Sentence]:
    """Read the sentence list, and raise `InputError` unless it can be evaluated with `options`."""
    if not (options.voices or options.clips or options.checkpoints):
        raise InputError("Nothing to evaluate. Give a voice, a directory of checkpoints or a directory of clips.")
    sentences = read_sentences(options.texts or get_stress_test_path(options.lang))
    for sentence in sentences:
        if not scorer.get_words(sentence.text):
            raise InputError(f"Sentence {sentence.id} has no text that can be phonemised as lang {options.lang!r}.")
        if options.use_ipa and not sentence.ipa:
            raise InputError(f"Sentence {sentence.id} has no value in the ipa column.")
    validate_unique_file_stems([sentence.id for sentence in sentences])
    return sentences
