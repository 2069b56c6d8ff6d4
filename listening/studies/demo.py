"""The studies that the Listen tab offers to every visitor: public studies, and MOS demos of the built-in voices."""

import threading
from collections.abc import Sequence
from pathlib import Path

from sikia.backends.sentence_lists import Sentence
from sikia.backends.tts.kokoro.engine import BUILT_IN_VOICES
from sikia.db.database import Database
from sikia.db.records import StudyState
from sikia.db.studies import find_study_by_name
from sikia.listening.stimuli.discovery import StimulusSet, create_file_source
from sikia.listening.stimuli.preprocessing import preprocess_stimuli
from sikia.listening.studies.creation import DEMO_PREFIX, StudyDefinition, save_study
from sikia.listening.studies.invitations import get_link_path
from sikia.listening.studies.management import list_studies
from sikia.listening.studies.model import Study, parse_stored_study
from sikia.listening.studies.progress import count_recent_listeners
from sikia.listening.studies.settings import parse_study_settings

# Written by a language model.
DEMO_SENTENCES = {
    "sw": [
        "Habari za asubuhi, rafiki yangu.",
        "Watoto wanacheza uwanjani.",
        "Mvua itanyesha kesho jioni.",
        "Tafadhali nipe maji ya kunywa.",
        "Soko linafunguliwa saa mbili.",
        "Tunasoma vitabu vitatu kila mwezi.",
    ],
    "si": [
        "සුබ උදෑසනක්, ඔබට කොහොමද?",
        "මගේ phone එක charge කරන්න ඕනේ.",
        "හෙට හවස වැස්සක් තියෙනවා.",
        "මේ app එක හරිම ලේසියි.",
        "ළමයි පිට්ටනියේ සෙල්ලම් කරනවා.",
        "අපි meeting එකට පරක්කු වුණා.",
    ],
}
DEMO_VOICES = ("kokoro-female", "kokoro-male")
# A demo is stored on first use and then found by name, so each new set of clips needs a new suffix. Existing databases
# may hold earlier Swahili demos under the suffixes "sw" and "sw, old and new".
DEMO_NAME_SUFFIXES = {"sw": "sw, v3", "si": "si"}
# The clips ship with the package, so that a demo needs no model download. training/demo_clips.py generates them.
DEMO_CLIP_DIRECTORY = Path(__file__).with_name("demo_clips")

# Prevents two concurrent first visits from both creating a demo.
_demo_creation_lock = threading.Lock()


def list_public_studies(database: Database) -> list[tuple[str, str]]:
    """Return the title and link path of each study with `public = true` that is open or has an active listener.

    A visitor of the Listen tab has no link, and so can resume a closed study only while it is listed.
    """
    studies = [
        study
        for study in list_studies(database)
        if study.settings.public and (study.state is StudyState.OPEN or count_recent_listeners(database, study))
    ]
    return list(zip(list_public_titles(studies), [get_link_path(database, study) for study in studies], strict=True))


def list_public_titles(studies: Sequence[Study]) -> list[str]:
    """Return the title of each of `studies`, with the study id appended to duplicates."""
    titles = [study.title for study in studies]
    return [f"{study.title} {study.id}" if titles.count(study.title) > 1 else study.title for study in studies]


def get_demo_study_name(lang: str) -> str:
    return DEMO_PREFIX + DEMO_NAME_SUFFIXES[lang]


def get_demo_sentences(lang: str) -> list[Sentence]:
    return [Sentence(str(sentence_id), text) for sentence_id, text in enumerate(DEMO_SENTENCES[lang], 1)]


def get_demo_clip_path(lang: str, voice_name: str, sentence: Sentence) -> Path:
    return DEMO_CLIP_DIRECTORY / lang / voice_name / f"{sentence.id}.flac"


def get_demo_link_path(database: Database, lang: str) -> str:
    """Return the link path of the demo study for `lang`, creating the study on first use."""
    name = get_demo_study_name(lang)
    with _demo_creation_lock:
        with database.open_connection() as connection:
            stored = find_study_by_name(connection, name)
        study = parse_stored_study(stored) if stored else save_study(database, name, _build_demo_definition(lang))
    return get_link_path(database, study)


def _build_demo_definition(lang: str) -> StudyDefinition:
    # A demo stays open to every visitor, so it has no plan.
    settings = parse_study_settings({"lang": lang, "voices": list(DEMO_VOICES), "planned_listeners": 0})
    sentences = get_demo_sentences(lang)
    sources = []
    for voice in BUILT_IN_VOICES:
        if voice.name not in DEMO_VOICES:
            continue
        provenance = voice.build_provenance(settings.seed)
        for sentence in sentences:
            clip_path = get_demo_clip_path(lang, voice.name, sentence)
            sources.append(create_file_source(clip_path, voice.name, sentence.id, provenance))
    manifest, stimuli = preprocess_stimuli(StimulusSet(sources, sentences), settings)
    return StudyDefinition(settings, manifest, stimuli)
