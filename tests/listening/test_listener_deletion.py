"""What remains after a listener's data is deleted: blocked ids, and withdrawals that a restore respects."""

import shutil
from contextlib import closing
from pathlib import Path

import pytest

from sikia.db.database import Database
from sikia.db.listeners import list_listeners
from sikia.db.records import HeadphoneRound
from sikia.listening.analysis import responses
from sikia.listening.backups import create_backup, restore_backup
from sikia.listening.participation.schemas import Completion
from sikia.listening.participation.service import withdraw_listener
from sikia.listening.studies.invitations import ensure_personal_links
from sikia.listening.studies.management import delete_study, forget_listener, load_study, set_listener_exclusion
from tests.helpers.factories import SYSTEMS, create_tone_study, get_link_code, join_new_listener, simulate_listener
from tests.helpers.released_databases import get_fixture_directory

WORKER_ID = "workerzq"
CROWD = {"id_parameter": "PID", "completion_code": "DONE42", "screened_out_code": "OUT42"}
NATIVE_QUESTION = {"id": "native", "text": "Native?", "choices": ["Yes", "No"], "accept": ["Yes"]}
ACCEPTED_ANSWERS = {"native": "0"}
REJECTED_ANSWERS = {"native": "1"}
BLOCKED = Completion(code="OUT42", refusal="already_took_part")


@pytest.fixture
def restored_database(tmp_path, sqlite_template_path):
    """A second, empty database."""
    with closing(Database(Path(shutil.copy(sqlite_template_path, tmp_path / "restored.db")))) as database:
        yield database


def create_crowd_study(database, tmp_path, **settings):
    settings |= {"crowd": CROWD, "listener_questions": [NATIVE_QUESTION], "planned_listeners": 0}
    return create_tone_study(database, tmp_path, SYSTEMS[:1], **settings)


def reject_and_withdraw(database, code):
    session = join_new_listener(database, code, external_id=WORKER_ID, about=REJECTED_ANSWERS)
    withdraw_listener(database, code, session.token)


def rejoin(database, code, worker_id=WORKER_ID):
    """Join with accepted answers, and return the completion, which is None for an admitted listener."""
    return join_new_listener(database, code, external_id=worker_id, about=ACCEPTED_ANSWERS).completion


def get_listeners(database, study_name):
    with database.open_connection() as connection:
        return list_listeners(connection, load_study(database, study_name).id)


def test_rejected_worker_cannot_rejoin_after_withdrawing(any_database, tmp_path):
    study, code = create_crowd_study(any_database, tmp_path)
    reject_and_withdraw(any_database, code)
    assert rejoin(any_database, code) == BLOCKED
    assert get_listeners(any_database, study.name) == []


def test_blocked_id_is_not_stored_in_plain_text(database, data_directory, tmp_path):
    _, code = create_crowd_study(database, tmp_path)
    reject_and_withdraw(database, code)
    rejoin(database, code)
    assert [path.name for path in data_directory.iterdir() if WORKER_ID.encode() in path.read_bytes()] == []


def test_block_applies_only_to_one_id_in_one_study(database, tmp_path):
    _, code = create_crowd_study(database, tmp_path)
    _, other_code = create_crowd_study(database, tmp_path, name="other")
    reject_and_withdraw(database, code)
    assert (rejoin(database, code, "other worker"), rejoin(database, other_code)) == (None, None)


def test_rejected_personal_link_cannot_rejoin_after_withdrawing(database, tmp_path):
    study, _ = create_crowd_study(database, tmp_path)
    code = ensure_personal_links(database, study.name, 1)["invited-0001"].removeprefix("/l/")
    reject_and_withdraw(database, code)
    assert rejoin(database, code) == BLOCKED


@pytest.mark.parametrize(
    ("settings", "respond", "expected_completion"),
    [
        ({"attention_checks": 1}, lambda _: 1, None),
        ({"attention_checks": 1}, lambda _: 5, BLOCKED),
        (
            {"headphone_check": True},
            lambda trial: trial.correct_burst % 3 + 1 if isinstance(trial, HeadphoneRound) else 3,
            BLOCKED,
        ),
    ],
    ids=["passed screening", "failed attention check", "failed headphone check"],
)
def test_withdrawal_blocks_worker_only_after_failed_screening(
    database, tmp_path, settings, respond, expected_completion
):
    study, code = create_crowd_study(database, tmp_path, **settings)
    session = simulate_listener(database, study, code, respond, external_id=WORKER_ID, about=ACCEPTED_ANSWERS)
    withdraw_listener(database, code, session.token)
    assert rejoin(database, code) == expected_completion


def test_forget_listener_blocks_worker_whom_organiser_excluded(database, tmp_path):
    study, code = create_crowd_study(database, tmp_path)
    rejoin(database, code)
    set_listener_exclusion(database, study.name, WORKER_ID, "not native")
    forget_listener(database, study.name, WORKER_ID)
    assert rejoin(database, code) == BLOCKED


def test_include_command_unblocks_id(database, cli, tmp_path):
    study, code = create_crowd_study(database, tmp_path)
    reject_and_withdraw(database, code)
    assert "can join again" in cli("study", "include", study.name, WORKER_ID).stdout
    assert rejoin(database, code) is None


def test_withdrawal_succeeds_when_screening_raises(database, tmp_path, monkeypatch):
    def fail_analysis(*_):
        raise MemoryError

    study, code = create_crowd_study(database, tmp_path)
    session = simulate_listener(database, study, code, external_id=WORKER_ID, about=ACCEPTED_ANSWERS)
    monkeypatch.setattr(responses, "load_study_responses", fail_analysis)
    withdraw_listener(database, code, session.token)
    assert get_listeners(database, study.name) == []


def test_blocked_id_survives_restore_into_new_database(any_database, restored_database, tmp_path):
    _, code = create_crowd_study(any_database, tmp_path)
    reject_and_withdraw(any_database, code)
    create_backup(any_database, tmp_path / "backup.db")
    restore_backup(restored_database, tmp_path / "backup.db")
    assert rejoin(restored_database, code) == BLOCKED


def test_blocked_id_survives_deletion_of_study_and_restore_of_earlier_backup(database, tmp_path):
    study, code = create_crowd_study(database, tmp_path)
    create_backup(database, tmp_path / "backup.db")
    reject_and_withdraw(database, code)
    delete_study(database, study.name, study.name, tmp_path / "exports")
    restore_backup(database, tmp_path / "backup.db")
    assert rejoin(database, code) == BLOCKED


def test_restore_leaves_out_withdrawn_and_forgotten_listeners(any_database, cli, tmp_path):
    study, code = create_tone_study(any_database, tmp_path)
    remaining, withdrawn, forgotten = (simulate_listener(any_database, study, code) for _ in range(3))
    create_backup(any_database, tmp_path / "backup.db")
    withdraw_listener(any_database, code, withdrawn.token)
    forget_listener(any_database, study.name, forgotten.name)
    delete_study(any_database, study.name, study.name, tmp_path / "exports")
    output = cli("restore", tmp_path / "backup.db").stdout
    assert "1 study and 4 ratings" in output
    assert "2 listeners were left out" in output
    assert [listener.name for listener in get_listeners(any_database, study.name)] == [remaining.name]


def test_restore_applies_withdrawals_from_later_backup_of_other_study(database, restored_database, tmp_path):
    study, code = create_tone_study(database, tmp_path)
    create_tone_study(database, tmp_path, name="other")
    token = simulate_listener(database, study, code).token
    create_backup(database, tmp_path / "earlier.db")
    withdraw_listener(database, code, token)
    create_backup(database, tmp_path / "later.db")
    restore_backup(restored_database, tmp_path / "earlier.db", study.name)
    restore_backup(restored_database, tmp_path / "later.db", "other")
    assert get_listeners(restored_database, study.name) == []


def test_restore_of_format_0002_backup_leaves_out_withdrawn_listener(database, data_directory, tmp_path):
    backup_path = get_fixture_directory("0002") / "sikia.db"
    restore_backup(database, backup_path, "abx")
    token = get_listeners(database, "abx")[0].token
    withdraw_listener(database, get_link_code(database, load_study(database, "abx")), token)
    delete_study(database, "abx", "abx", tmp_path / "exports")
    (counts,) = restore_backup(database, backup_path, "abx")
    assert counts.withdrawn_count == 1
    assert [path.name for path in data_directory.iterdir() if token.encode() in path.read_bytes()] == []
