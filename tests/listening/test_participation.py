from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from sikia.backends.errors import InputError, NotFoundError
from sikia.db.records import StudyState
from sikia.listening.analysis.report_data import build_study_report
from sikia.listening.analysis.responses import load_study_responses
from sikia.listening.analysis.summary import summarise_ratings
from sikia.listening.participation.schemas import AnswerRequest, JoinRequest
from sikia.listening.participation.service import (
    AnswerConflictError,
    StudyClosedError,
    get_trial_audio,
    submit_answer,
)
from sikia.listening.participation.study_info import get_study_info
from sikia.listening.studies.management import set_study_state
from tests.helpers.factories import (
    SYSTEMS,
    create_study_from_clips,
    create_tone_study,
    get_link_code,
    get_listener_trials,
    identify_system,
    join_new_listener,
    simulate_listener,
    write_clips,
)

FIRST_ANSWER_ID = "1" * 32
SECOND_ANSWER_ID = "2" * 32


def build_mos_answer(score=3, **fields):
    return AnswerRequest(responses={"naturalness": score}, **fields)


def list_scores(database, study, question_id="naturalness"):
    rows = load_study_responses(database, study.name).rows
    return rows.loc[rows["question"] == question_id, "score"].tolist()


def test_request_models_keep_released_fields():
    assert set(JoinRequest.model_fields) == {"token", "language", "about", "external_id"}
    assert set(AnswerRequest.model_fields) == {"responses", "unplayable", "comment", "plays", "seconds", "answer_id"}


def test_submit_answer_attributes_rating_to_played_system(any_database, tmp_path):
    study, code = create_tone_study(any_database, tmp_path, SYSTEMS, sentence_count=8)
    token = join_new_listener(any_database, code).token
    for position in range(8):
        played_system = identify_system(get_trial_audio(any_database, code, token, position, slot=1))
        submit_answer(any_database, code, token, position, build_mos_answer(1 + SYSTEMS.index(played_system)))
    systems = load_study_responses(any_database, study.name).rows["system"]
    assert len(systems) == 8
    assert list_scores(any_database, study) == [1 + SYSTEMS.index(system) for system in systems]


def test_submit_answer_stores_concurrent_duplicates_once(any_database, tmp_path):
    study, code = create_tone_study(any_database, tmp_path)
    token = join_new_listener(any_database, code).token
    answer = build_mos_answer(answer_id=FIRST_ANSWER_ID)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: submit_answer(any_database, code, token, 0, answer), range(8)))
    assert list_scores(any_database, study) == [3]


@pytest.mark.parametrize(
    ("first_fields", "second_fields"),
    [
        ({"answer_id": FIRST_ANSWER_ID, "seconds": 1}, {"answer_id": FIRST_ANSWER_ID, "seconds": 2}),
        ({"seconds": 1}, {"seconds": 1}),
        ({"seconds": 1}, {"answer_id": FIRST_ANSWER_ID, "seconds": 1}),
    ],
    ids=["same-id", "no-id-same-time", "stored-without-id"],
)
def test_submit_answer_acknowledges_retransmission_without_overwriting(database, tmp_path, first_fields, second_fields):
    study, code = create_tone_study(database, tmp_path)
    token = join_new_listener(database, code).token
    submit_answer(database, code, token, 0, build_mos_answer(3, **first_fields))
    submit_answer(database, code, token, 0, build_mos_answer(5, **second_fields))
    assert list_scores(database, study) == [3]


@pytest.mark.parametrize(
    ("first_fields", "second_fields"),
    [
        ({"answer_id": FIRST_ANSWER_ID, "seconds": 1}, {"answer_id": SECOND_ANSWER_ID, "seconds": 1}),
        ({"seconds": 1}, {"seconds": 2}),
    ],
    ids=["other-id-same-time", "no-id-other-time"],
)
def test_submit_answer_rejects_second_answer_to_same_trial(database, tmp_path, first_fields, second_fields):
    study, code = create_tone_study(database, tmp_path)
    token = join_new_listener(database, code).token
    submit_answer(database, code, token, 0, build_mos_answer(3, **first_fields))
    with pytest.raises(AnswerConflictError, match="another window"):
        submit_answer(database, code, token, 0, build_mos_answer(5, **second_fields))
    assert list_scores(database, study) == [3]


def test_submit_answer_rejects_out_of_order_position(database, tmp_path):
    _, code = create_tone_study(database, tmp_path)
    with pytest.raises(AnswerConflictError, match="earlier answer"):
        submit_answer(database, code, join_new_listener(database, code).token, 1, build_mos_answer())


@pytest.mark.parametrize("responses", [*({"naturalness": value} for value in (0, 6, "3", [3])), {}], ids=str)
def test_submit_answer_rejects_invalid_score(database, tmp_path, responses):
    _, code = create_tone_study(database, tmp_path)
    with pytest.raises(InputError, match="not on the scale"):
        submit_answer(database, code, join_new_listener(database, code).token, 0, AnswerRequest(responses=responses))


def test_submit_answer_accepts_queued_answer_after_study_closes(database, tmp_path):
    study, code = create_tone_study(database, tmp_path)
    token = join_new_listener(database, code).token
    set_study_state(database, study.name, StudyState.CLOSED)
    submit_answer(database, code, token, 0, build_mos_answer())
    assert list_scores(database, study) == [3]


def test_join_study_rejects_new_listener_when_study_is_closed(database, tmp_path):
    _, code = create_tone_study(database, tmp_path, state=StudyState.CLOSED)
    with pytest.raises(StudyClosedError, match="not open"):
        join_new_listener(database, code)


def test_join_study_blinds_attention_checks_and_repeats(database, tmp_path):
    _, code = create_tone_study(database, tmp_path, sentence_count=8, attention_checks=2, repeats=2)
    trials = join_new_listener(database, code).trials
    assert trials == [trials[0]] * 10


def test_get_trial_audio_rejects_token_of_other_study(any_database, tmp_path):
    _, first_code = create_tone_study(any_database, tmp_path, name="first")
    _, second_code = create_tone_study(any_database, tmp_path, name="second")
    with pytest.raises(NotFoundError):
        get_trial_audio(any_database, second_code, join_new_listener(any_database, first_code).token, 0, slot=1)


def test_mushra_hidden_reference_is_not_identifiable_by_size_bytes_or_position(database, tmp_path):
    study, code = create_tone_study(database, tmp_path, (*SYSTEMS[:2], "reference"), sentence_count=8, test="mushra")
    token = join_new_listener(database, code).token
    labelled_reference, *stimuli = (get_trial_audio(database, code, token, 0, slot) for slot in range(6))
    assert len({len(flac) for flac in stimuli}) == 1
    assert all(flac[-1000:] != labelled_reference[-1000:] for flac in stimuli)  # A FLAC file ends with audio frames.
    assert len({labelled_reference, *stimuli}) == 6
    assert len({trial.systems.index("reference") for trial in get_listener_trials(database, study, token)}) > 2


def test_abx_scores_identification_by_audio_as_correct(database, tmp_path):
    study, code = create_tone_study(database, tmp_path, sentence_count=8, test="abx", planned_listeners=0)
    for _ in range(3):
        token = join_new_listener(database, code).token
        for position in range(8):
            a_flac, b_flac, x_flac = (get_trial_audio(database, code, token, position, slot) for slot in (1, 2, 3))
            assert len(x_flac) not in (len(a_flac), len(b_flac))
            choice = 1 + [identify_system(a_flac), identify_system(b_flac)].index(identify_system(x_flac))
            submit_answer(database, code, token, position, AnswerRequest(responses={"identity": choice}))
    assert list_scores(database, study, "identity") == [1] * 24
    report = build_study_report(load_study_responses(database, study.name), private=True)
    assert report.sections[0].findings[0].claim == "tacotronzq / vitszq: told apart."


@pytest.mark.parametrize(("test", "score"), [("cmos", 2), ("preference", 1)])
def test_paired_score_sign_is_independent_of_presentation_order(database, tmp_path, test, score):
    worse_system, better_system = sorted(SYSTEMS[:2])
    study, code = create_tone_study(database, tmp_path, sentence_count=8, test=test)
    for _ in range(6):
        simulate_listener(database, study, code, lambda trial: score if trial.systems[1] == better_system else -score)
    summary = summarise_ratings(load_study_responses(database, study.name).get_ratings())
    assert summary.systems[["system", "mean"]].to_numpy().tolist() == [[f"{better_system} vs {worse_system}", score]]
    assert summary.pairs["conclusion"].tolist() == [f"{better_system} is preferred to {worse_system}"]


def test_word_marking_stores_marked_words_and_their_fraction(database, tmp_path):
    study, code = create_tone_study(database, tmp_path, sentence_count=1, test="words")
    assert simulate_listener(database, study, code, lambda _: [2, 1]).trials[0].text == "Watu 2 walifika"
    rows = load_study_responses(database, study.name).rows
    assert rows[["score", "text"]].to_numpy().tolist() == [[2 / 3, "2 walifika"]]


def test_word_marking_rejects_out_of_range_index(database, tmp_path):
    study, code = create_tone_study(database, tmp_path, sentence_count=1, test="words")
    with pytest.raises(InputError):
        simulate_listener(database, study, code, lambda _: [3])


def test_transcription_normalises_text_before_scoring(database, tmp_path):
    study, code = create_tone_study(database, tmp_path, sentence_count=1, test="transcription")
    for transcript in ("WATU wawili, walifika!", "watu 3 walifika", ""):
        simulate_listener(database, study, code, lambda _, transcript=transcript: transcript)
    assert list_scores(database, study, "wer") == pytest.approx([0, 1 / 3, 1])


def test_transcription_never_sends_reference_text(database, tmp_path):
    _, code = create_tone_study(database, tmp_path, sentence_count=1, test="transcription")
    assert "walifika" not in str([join_new_listener(database, code), get_study_info(database, code, [])])


def test_transcription_uses_lexicon_from_study_creation(database, data_directory, tmp_path):
    lexicon_path = data_directory / "lexicon.csv"
    lexicon_path.write_text("word,say\nwalifika,wamefika\nwatu,/w ˈa t u/", encoding="utf-8")
    study, code = create_tone_study(database, tmp_path, sentence_count=1, test="transcription")
    lexicon_path.write_text("word,say\nwawili,watatu", encoding="utf-8")
    for transcript in ("watu wawili wamefika", "watu watatu walifika"):
        simulate_listener(database, study, code, lambda _, transcript=transcript: transcript)
    assert list_scores(database, study, "wer") == pytest.approx([0, 1 / 3])


@pytest.mark.parametrize(
    "settings",
    [{}, {"test": "preference", "attention_checks": 1}, {"repeat_sentences": True, "trials": 20}, {"test": "mushra"}],
    ids=["mos", "preference", "repeat-sentences", "mushra"],
)
def test_partial_reference_yields_only_playable_trials(database, tmp_path, settings):
    clip_directory = write_clips(tmp_path / "clips", (*SYSTEMS[:2], "reference"), sentence_count=16, duration_s=0.05)
    for path in sorted((clip_directory / "reference").iterdir())[3:]:
        path.unlink()
    study = create_study_from_clips(database, clip_directory, **settings)
    assert "lacks 13 of the 16" in study.manifest.warnings[0]
    code = get_link_code(database, study)
    presentation_counts = Counter()
    for _ in range(4):
        token = join_new_listener(database, code).token
        for position, trial in enumerate(get_listener_trials(database, study, token)):
            for slot in range(1, len(trial.systems) + 1):
                assert get_trial_audio(database, code, token, position, slot).startswith(b"fLaC")
            presentation_counts.update(trial.systems)
    assert min(presentation_counts[system] for system in study.manifest.systems) >= 8
