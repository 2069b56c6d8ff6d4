"""Creating a study, and replacing one that has no ratings."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from sikia.backends.audio_files import REFERENCE_SYSTEM
from sikia.backends.config import Config
from sikia.backends.errors import InputError
from sikia.backends.progress import ProgressTracker, ignore_progress
from sikia.backends.text.frontend import detect_language
from sikia.backends.text.lexicon import load_user_lexicon
from sikia.db.database import Database
from sikia.db.listeners import count_unfinished_listeners, delete_all_listeners
from sikia.db.records import LinkKind, Stimulus, StudyState
from sikia.db.studies import (
    find_study_by_name,
    insert_study,
    replace_stimuli,
    update_study_definition,
    update_study_state,
)
from sikia.db.trials import has_ratings
from sikia.listening.stimuli.discovery import StimulusSet, create_file_source, open_stimulus_set
from sikia.listening.stimuli.preprocessing import preprocess_stimuli
from sikia.listening.studies.invitations import create_link
from sikia.listening.studies.model import StimulusManifest, Study, get_study, validate_study_version
from sikia.listening.studies.settings import StudySettings, parse_study_settings

if TYPE_CHECKING:
    from sikia.backends.evaluation.pipeline import Evaluation
    from sikia.backends.evaluation.types import ClipMetrics

# Reserved for the demo studies, which every visitor can take.
DEMO_PREFIX = "Sikia demo, "
MAX_STIMULI_PER_TRIAL = 12
MAX_REPORTED_UTTERANCE_COUNT = 20
MAX_NAME_CHARACTERS = 60
# A study's name becomes part of export file names.
_STUDY_NAME_PATTERN = re.compile(
    rf"""
    (?![.\ ])                                           # No leading dot or space.
    [^\x00-\x1f/\\:*?"<>|]{{1,{MAX_NAME_CHARACTERS}}}   # No character that Windows forbids.
    """,
    re.VERBOSE,
)


class ListenersInProgressError(InputError):
    """A change would reset unfinished listeners. Each interface appends how to set `restart_listeners`."""


@dataclass(frozen=True)
class ReplaceOptions:
    """Permission to replace an existing study that has no ratings. The study keeps its id and its links."""

    expected_version: str | None = None
    """The `Study.version` that the user agreed to replace. If set, any other version raises `StaleVersionError`."""
    restart_listeners: bool = False
    """Whether to discard the sessions of unfinished listeners, instead of raising `ListenersInProgressError`."""


@dataclass(frozen=True)
class StudyDefinition:
    """Everything that is stored for a new study, apart from its name and state."""

    settings: StudySettings
    manifest: StimulusManifest
    stimuli: list[Stimulus]


def create_study(
    config: Config,
    database: Database,
    name: str,
    settings: StudySettings,
    state: StudyState = StudyState.OPEN,
    *,
    replace: ReplaceOptions | None = None,
    progress: ProgressTracker = ignore_progress,
) -> Study:
    """Load or synthesise the stimuli that `settings` names, preprocess them, and store the study atomically.

    Args:
        state: The initial state. A replaced study keeps its state, unless this is `DRAFT`.
        replace: If None, an existing study called `name` is an error.
        progress: Wraps each pass over the stimuli.

    Raises:
        InputError: The name, the stimuli or the design is invalid. Nothing is stored.
    """
    _validate_name_not_reserved(name)
    # Fail before the slow preprocessing. `save_study` repeats the check inside its transaction.
    with database.open_connection() as connection:
        _find_study_id_to_replace(connection, name, replace)
    with open_stimulus_set(config, settings) as stimulus_set:
        definition = _build_definition(config, stimulus_set, settings, progress)
    return save_study(database, name, definition, state, replace=replace)


def create_study_from_evaluation(
    config: Config, database: Database, name: str, evaluation: Evaluation, state: StudyState, test: str = "mos"
) -> Study:
    """Create a study from the clips of an objective evaluation, keeping each voice's provenance.

    Only the first seed of each system is used. A sentence is skipped if any system's clip is missing or empty.
    """
    validate_new_study_name(database, name)
    settings = parse_study_settings({"lang": evaluation.lang, "test": test})
    definition = _build_definition(config, _collect_evaluation_stimuli(evaluation), settings, ignore_progress)
    return save_study(database, name, definition, state)


def _collect_evaluation_stimuli(evaluation: Evaluation) -> StimulusSet:
    first_seed_clips: dict[tuple[str, str], ClipMetrics] = {}
    for clip in evaluation.clips:
        first_seed_clips.setdefault((clip.system, clip.sentence.id), clip)
    incomplete_ids = {clip.sentence.id for clip in first_seed_clips.values() if {"missing", "empty"} & set(clip.flags)}
    sources = []
    sentences = []
    for clip in first_seed_clips.values():
        if clip.audio_path and clip.sentence.id not in incomplete_ids:
            voice = evaluation.systems[clip.system].voice
            provenance = voice.provenance if voice else None
            sources.append(create_file_source(clip.audio_path, clip.system, clip.sentence.id, provenance))
            sentences.append(clip.sentence)
    if not sources:
        raise InputError("No sentence has a clip from every system.")
    return StimulusSet(sources, sentences)


def _build_definition(
    config: Config, stimulus_set: StimulusSet, settings: StudySettings, progress: ProgressTracker
) -> StudyDefinition:
    has_reference = any(source.system == REFERENCE_SYSTEM for source in stimulus_set.sources)
    if settings.protocol.shows_reference and not has_reference:
        raise InputError(
            f"A {settings.test} test requires a directory named {REFERENCE_SYSTEM}, beside the systems' directories."
        )
    manifest, stimuli = preprocess_stimuli(stimulus_set, settings, progress)
    if settings.protocol.requires_texts and not settings.shows_text:
        # Freeze the language and the lexicon, so that every transcript is normalised in the same way.
        lang = settings.lang or detect_language(" ".join(utterance.text for utterance in manifest.utterances.values()))
        settings = settings.model_copy(update={"lang": lang})
        manifest = manifest.model_copy(update={"lexicon": load_user_lexicon(config, lang)})
    return StudyDefinition(settings, manifest, stimuli)


def save_study(
    database: Database,
    name: str,
    definition: StudyDefinition,
    state: StudyState = StudyState.OPEN,
    *,
    replace: ReplaceOptions | None = None,
) -> Study:
    """Validate the design of a preprocessed study, and store it in one transaction. See `create_study`."""
    validate_study_design(definition.settings, definition.manifest)
    settings_json = add_default_plan(definition.settings, definition.manifest).model_dump_json()
    manifest_json = definition.manifest.model_dump_json()
    try:
        with database.begin_transaction() as connection:
            study_id = _find_study_id_to_replace(connection, name, replace)
            if study_id is None:
                study_id = insert_study(connection, name, state, settings_json, manifest_json)
                create_link(connection, study_id, LinkKind.SHARED)
                create_link(connection, study_id, LinkKind.PREVIEW)
            else:
                update_study_definition(connection, study_id, settings_json, manifest_json)
                if state is StudyState.DRAFT:
                    update_study_state(connection, study_id, state)
                delete_all_listeners(connection, study_id)
            replace_stimuli(connection, study_id, definition.stimuli)
            return get_study(connection, name)
    finally:
        # The write-ahead log holds a copy of all the audio, even after a rollback.
        database.truncate_wal()


def add_default_plan(settings: StudySettings, manifest: StimulusManifest) -> StudySettings:
    """Return `settings` with the planner's proposal as `planned_listeners`, unless that is already set."""
    if settings.planned_listeners is not None:
        return settings
    # Imported here because the listener routes and the demos load this module, and do not need pandas.
    from sikia.listening.analysis.power_analysis import propose_planned_listeners

    validate_study_design(settings, manifest)
    study = Study(id=0, name="", state=StudyState.DRAFT, settings=settings, manifest=manifest)
    return settings.model_copy(update={"planned_listeners": propose_planned_listeners(study)})


def validate_new_study_name(database: Database, name: str) -> None:
    """Raise `InputError` if `name` is malformed, reserved or already in use."""
    _validate_name_not_reserved(name)
    with database.open_connection() as connection:
        _find_study_id_to_replace(connection, name, replace=None)


def find_replaceable_study(database: Database, name: str) -> Study | None:
    """Return the study that a new one called `name` would replace, if any. Raise `InputError` if it has ratings."""
    with database.open_connection() as connection:
        study_id = _find_study_id_to_replace(connection, name, ReplaceOptions(restart_listeners=True))
        return None if study_id is None else get_study(connection, name)


def _validate_name_not_reserved(name: str) -> None:
    if name.startswith(DEMO_PREFIX):
        raise InputError(f"Names that start with {DEMO_PREFIX!r} are reserved for the public demo. Choose another.")


def _find_study_id_to_replace(connection: Connection, name: str, replace: ReplaceOptions | None) -> int | None:
    """Return the id of the existing study called `name`, or None. Raise if `name` or `replace` forbids the write."""
    if not _STUDY_NAME_PATTERN.fullmatch(name):
        raise InputError(
            f"Give the study a name of 1 to {MAX_NAME_CHARACTERS} characters, with no leading dot or space and "
            'none of / \\ : * ? " < > |.'
        )
    if replace and replace.expected_version:
        validate_study_version(get_study(connection, name), replace.expected_version)
    existing_study = find_study_by_name(connection, name)
    if existing_study is None:
        return None
    if replace is None:
        raise InputError(f"There is already a study called {name}. Choose another name, or replace it.")
    if has_ratings(connection, existing_study.id):
        raise InputError(f"{name} has ratings, so its clips and questions can no longer change. Create a new study.")
    if not replace.restart_listeners:
        validate_no_listeners_in_progress(connection, existing_study.id, name)
    return existing_study.id


def validate_no_listeners_in_progress(connection: Connection, study_id: int, name: str) -> None:
    """Raise `ListenersInProgressError` if the study has unfinished listeners."""
    if listener_count := count_unfinished_listeners(connection, study_id):
        subject = "1 listener has" if listener_count == 1 else f"{listener_count} listeners have"
        raise ListenersInProgressError(
            f"{subject} started {name} and not finished, and answers queued on their devices would be lost. "
            "Nothing was changed."
        )


def validate_study_design(settings: StudySettings, manifest: StimulusManifest) -> None:
    """Raise `InputError` unless the stimuli in `manifest` suffice for the trials that `settings` requests."""
    study = Study(id=0, name="", state=StudyState.DRAFT, settings=settings, manifest=manifest)
    _validate_conditions(study)
    _validate_trial_counts(study)
    _validate_practice_systems(study)
    if settings.protocol.requires_texts or settings.show_text:
        _validate_texts(study)


def _validate_conditions(study: Study) -> None:
    systems = study.manifest.systems
    if not study.conditions or (study.settings.protocol.has_sliders and len(systems) < 2):
        raise InputError(
            f"A {study.settings.test} test requires at least two systems to compare, got {', '.join(systems)}. "
            "Add one directory of clips per system."
        )
    if (stimulus_count := len(study.conditions[0])) > MAX_STIMULI_PER_TRIAL:
        raise InputError(
            f"A trial can present at most {MAX_STIMULI_PER_TRIAL} clips, including any hidden reference and anchors, "
            f"got {stimulus_count}. Use fewer systems."
        )


def _validate_trial_counts(study: Study) -> None:
    settings = study.settings
    min_trial_count = max(1, settings.repeats)
    if not min_trial_count <= study.test_trial_count <= study.max_test_trial_count:
        raise InputError(
            f"{len(study.manifest.utterances)} sentences are too few for "
            f"{max(min_trial_count, study.test_trial_count)} trials, {study.practice_trial_count} practice trials and "
            f"{settings.attention_checks} attention checks, because no listener hears a sentence twice. "
            "Reduce these counts, or set repeat_sentences = true."
        )


def _validate_practice_systems(study: Study) -> None:
    rated_systems = dict.fromkeys(system for condition in study.conditions for system in condition)
    for system in study.settings.practice_systems:
        if system not in rated_systems:
            raise InputError(f"practice_systems must be among {', '.join(rated_systems)}, got {system!r}.")


def _validate_texts(study: Study) -> None:
    """Check that each utterance has a text. A text that transcripts are scored against must also be phonemisable."""
    has_usable_text = str.strip if study.settings.shows_text else study.error_rate_scorer.get_words
    invalid_ids = [
        utterance_id
        for utterance_id, utterance in study.manifest.utterances.items()
        if not has_usable_text(utterance.text)
    ]
    if invalid_ids:
        raise InputError(
            f"This {study.settings.test} test requires texts.csv, with a readable text for: "
            f"{', '.join(invalid_ids[:MAX_REPORTED_UTTERANCE_COUNT])}."
        )
