import pandas as pd
import pytest

from sikia.backends.errors import InputError, NotFoundError, StaleVersionError
from sikia.db.records import LinkKind, StudyState
from sikia.listening.analysis.responses import load_study_responses
from sikia.listening.i18n import load_builtin_strings
from sikia.listening.participation.study_info import get_study_info
from sikia.listening.studies import creation
from sikia.listening.studies.creation import (
    ListenersInProgressError,
    ReplaceOptions,
    create_study,
    find_replaceable_study,
)
from sikia.listening.studies.invitations import MAX_PERSONAL_LINK_COUNT, ensure_personal_links
from sikia.listening.studies.management import (
    delete_study,
    forget_listener,
    list_studies,
    revise_study,
    set_study_state,
)
from sikia.listening.studies.model import load_stimulus_flac
from sikia.listening.studies.progress import count_in_progress_listeners, get_study_progress
from tests.helpers.factories import (
    SYSTEMS,
    create_tone_study,
    get_link_code,
    identify_system,
    join_new_listener,
    simulate_listener,
)


@pytest.fixture
def study(database, tmp_path):
    """An open MOS study of two systems and four sentences, in English only."""
    return create_tone_study(database, tmp_path, languages=["en"])[0]


@pytest.fixture
def code(database, study):
    return get_link_code(database, study)


def test_create_study_rejects_more_trials_than_sentences(database, tmp_path):
    with pytest.raises(InputError, match="4 sentences are too few for 5 trials"):
        create_tone_study(database, tmp_path, trials=5)


def test_create_study_rejects_existing_name_without_replace_options(config, database, study):
    with pytest.raises(InputError, match="already a study called studyzq"):
        create_study(config, database, study.name, study.settings)


def test_create_study_rolls_back_and_truncates_wal_on_error(database, data_directory, tmp_path, monkeypatch):
    def raise_disk_full(*_):
        raise InputError("The disk is full.")

    monkeypatch.setattr(creation, "get_study", raise_disk_full)  # The last call of the transaction.
    with database.open_connection() as connection:
        # A small page cache spills the uncommitted audio to the write-ahead log.
        connection.exec_driver_sql("PRAGMA cache_size = 1")
    with pytest.raises(InputError, match="full"):
        create_tone_study(database, tmp_path, duration_s=2)
    assert list_studies(database) == []
    assert (data_directory / "sikia.db-wal").stat().st_size == 0


def test_replacing_study_keeps_link_and_ignores_preview_answers(config, any_database, tmp_path):
    study, code = create_tone_study(any_database, tmp_path)
    simulate_listener(any_database, study, get_link_code(any_database, study, LinkKind.PREVIEW))
    assert load_study_responses(any_database, study.name).listeners.empty
    replacement = create_study(config, any_database, study.name, study.settings, replace=ReplaceOptions())
    assert get_link_code(any_database, replacement) == code


def test_replacing_study_fails_after_first_rating(config, database, study, code):
    simulate_listener(database, study, code, stop_after=1)
    with pytest.raises(InputError, match="has ratings"):
        create_study(config, database, study.name, study.settings, replace=ReplaceOptions(restart_listeners=True))


def test_replacing_study_requires_restart_of_in_progress_listeners(config, database, study, code):
    join_new_listener(database, code)
    assert find_replaceable_study(database, study.name) == study
    with pytest.raises(ListenersInProgressError):
        create_study(config, database, study.name, study.settings, replace=ReplaceOptions())
    create_study(config, database, study.name, study.settings, replace=ReplaceOptions(restart_listeners=True))
    assert count_in_progress_listeners(database, study) == 0


def test_replacing_study_rejects_stale_version(config, database, study):
    set_study_state(database, study.name, StudyState.CLOSED)
    with pytest.raises(StaleVersionError, match="is closed now"):
        create_study(config, database, study.name, study.settings, replace=ReplaceOptions(study.version))


@pytest.mark.parametrize(
    ("changes", "key"),
    [({"questions": ["rhythm"]}, "questions"), ({"screening": {"most_failed_checks": 5}}, "screening")],
)
def test_revise_study_rejects_design_change_after_first_rating(database, study, code, changes, key):
    simulate_listener(database, study, code, stop_after=1)
    with pytest.raises(InputError, match=f"has ratings, so its {key} can"):
        revise_study(database, study.name, changes)


def test_revise_study_changes_strings_but_not_question_text_after_first_rating(database, study, code):
    study = revise_study(database, study.name, {"questions": ["effort"], "trials": 2})
    simulate_listener(database, study, code, stop_after=1)
    revise_study(database, study.name, {"strings": {"en": {"title": "Voices", "effort": "Changed?"}}})
    study_info = get_study_info(database, code, ["en"])
    assert study_info.strings["title"] == "Voices"
    assert study_info.questions["effort"].text == load_builtin_strings("en")["effort"]


def test_revise_study_changes_listener_limit_after_first_rating(database, study, code):
    simulate_listener(database, study, code, stop_after=1)
    assert revise_study(database, study.name, {"most_listeners": 30}).settings.max_listeners == 30
    assert count_in_progress_listeners(database, study) == 1


def test_revise_study_merges_screening_table_by_key(database, study):
    revise_study(database, study.name, {"screening": {"most_failed_checks": 2}})
    screening = revise_study(database, study.name, {"screening": {"fewest_headphone_answers": 3}}).settings.screening
    assert (screening.max_failed_checks, screening.min_headphone_answers) == (2, 3)


def test_revise_study_requires_restart_of_in_progress_listeners(any_database, tmp_path):
    study, code = create_tone_study(any_database, tmp_path)
    join_new_listener(any_database, code)
    with pytest.raises(ListenersInProgressError):
        revise_study(any_database, study.name, {"trials": 2})
    revise_study(any_database, study.name, {"trials": 2}, restart_listeners=True)
    assert count_in_progress_listeners(any_database, study) == 0


def test_revise_study_translates_preset_question_for_added_language(database, study, code):
    revise_study(database, study.name, {"languages": ["en", "sw"]})
    assert get_study_info(database, code, ["sw"]).questions["naturalness"].text.startswith("Sauti hii")


def test_set_study_state_rejects_publishing_open_study(database, study):
    with pytest.raises(InputError, match="Close"):
        set_study_state(database, study.name, StudyState.PUBLISHED)


def test_set_study_state_rejects_publishing_without_ratings(database, study):
    set_study_state(database, study.name, StudyState.CLOSED)
    with pytest.raises(InputError, match="no ratings"):
        set_study_state(database, study.name, StudyState.PUBLISHED)


@pytest.mark.parametrize("target_state", ["invalid", StudyState.DRAFT])
def test_set_study_state_rejects_disallowed_transition(database, study, target_state):
    with pytest.raises(InputError, match=f"can become closed, but not {target_state}"):
        set_study_state(database, study.name, target_state)


def test_delete_study_rejects_wrong_confirmation(database, study, tmp_path):
    with pytest.raises(InputError, match="Nothing was deleted"):
        delete_study(database, study.name, "yes", tmp_path)
    assert list_studies(database) == [study]


def test_delete_study_exports_every_answer(database, study, code, tmp_path):
    simulate_listener(database, study, code)
    assert len(pd.read_csv(delete_study(database, study.name, study.name, tmp_path))) == 4
    assert list_studies(database) == []


def test_forget_listener_erases_answers_from_database_and_disk(any_database, data_directory, tmp_path):
    study, code = create_tone_study(any_database, tmp_path)
    simulate_listener(any_database, study, code)
    session = simulate_listener(any_database, study, code, comment="secretzq")
    forget_listener(any_database, study.name, session.name)
    assert load_study_responses(any_database, study.name).rows["comment"].tolist() == [""] * 4
    assert not any(b"secretzq" in path.read_bytes() for path in data_directory.glob("*"))


def test_ensure_personal_links_adds_only_missing_links(any_database, tmp_path):
    study, _ = create_tone_study(any_database, tmp_path)
    first_links = ensure_personal_links(any_database, study.name, 2)
    all_links = ensure_personal_links(any_database, study.name, 3)
    assert list(all_links) == ["invited-0001", "invited-0002", "invited-0003"]
    assert first_links.items() < all_links.items()
    assert ensure_personal_links(any_database, study.name, 0) == all_links


def test_ensure_personal_links_rejects_count_above_limit(database, study):
    with pytest.raises(InputError, match="up to 5,000 personal links, got 5,001"):
        ensure_personal_links(database, study.name, MAX_PERSONAL_LINK_COUNT + 1)


def test_load_stimulus_flac_returns_audio_of_system(database, study):
    assert identify_system(load_stimulus_flac(database, study, SYSTEMS[1], "sentencezq00")) == SYSTEMS[1]


def test_load_stimulus_flac_rejects_unknown_clip(any_database, tmp_path):
    study, _ = create_tone_study(any_database, tmp_path)
    for system, utterance_id in [("unknown", "sentencezq00"), (SYSTEMS[0], "unknown"), (SYSTEMS[0], "\0")]:
        with pytest.raises(NotFoundError, match="has no clip"):
            load_stimulus_flac(any_database, study, system, utterance_id)


def test_study_progress_serialises_to_released_json_keys(database, study, code):
    for answer_count in (4, 2, 0):
        simulate_listener(database, study, code, stop_after=answer_count)
    # The first listener rates four of the eight cells, and the second listener two of the others.
    assert get_study_progress(database, study).to_json() == {
        "turned_away": 0,
        "joined": 3,
        "finished": 1,
        "active": 2,
        "excluded": 0,
        "counted": 2,
        "trials": 6,
        "fewest_per_cell": 0,
        "most_per_cell": 1,
    }
