from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from hypothesis import given
from hypothesis import strategies as st

from sikia.db.records import StudyState, TrialRole
from sikia.listening.participation import eligibility
from sikia.listening.participation.trial_assignment import assign_trials
from sikia.listening.studies.model import StimulusManifest, Study, UtteranceInfo
from sikia.listening.studies.progress import get_study_progress
from sikia.listening.studies.settings import parse_study_settings
from tests.helpers.factories import (
    SYSTEMS,
    create_tone_study,
    get_listener_trials,
    join_new_listener,
    simulate_listener,
)


def build_study(system_count, utterance_count, **settings):
    """Build a study without audio or a database, whose systems are "s0", "s1" and so on."""
    utterance = UtteranceInfo(text="", category="", duration_s=1, flac_size_bytes=1)
    manifest = StimulusManifest(
        systems=[f"s{index}" for index in range(system_count)],
        utterances={f"u{index}": utterance for index in range(utterance_count)},
        sample_rate=16_000,
        loudness_lufs=-23,
        warnings=[],
    )
    return Study(1, "pilot", StudyState.OPEN, parse_study_settings(settings), manifest)


def assign_panel(study, listener_count):
    """Assign trials to listeners in turn. Return each listener's trials, and the rating count of every design cell."""
    rating_counts = Counter()
    assignments = []
    for listener_index in range(listener_count):
        trials = assign_trials(study, rating_counts, listener_index, ranking=[])
        assignments.append(trials)
        rating_counts.update((trial.utterance, trial.systems) for trial in trials if trial.role is TrialRole.TEST)
    cells = [(utterance_id, condition) for utterance_id in study.manifest.utterances for condition in study.conditions]
    return assignments, [rating_counts[cell] for cell in cells]


@given(
    system_count=st.integers(1, 5),
    utterance_count=st.integers(6, 30),
    trial_percentage=st.integers(1, 100),
    listener_count=st.integers(1, 20),
    seed=st.integers(0, 9),
)
def test_assign_trials_balances_systems_and_cells_without_repeating_utterances(
    system_count, utterance_count, trial_percentage, listener_count, seed
):
    trial_count = max(1, (utterance_count - 3) * trial_percentage // 100)
    study = build_study(system_count, utterance_count, trials=trial_count, practice=2, attention_checks=1, seed=seed)
    assignments, cell_counts = assign_panel(study, listener_count)
    assert max(cell_counts) - min(cell_counts) <= 2
    for trials in assignments:
        assert len({trial.utterance for trial in trials}) == len(trials) == trial_count + 3
        condition_counts = Counter(trial.systems for trial in trials if trial.role is TrialRole.TEST)
        counts = [condition_counts[condition] for condition in study.conditions]
        assert max(counts) - min(counts) <= 1


@given(system_count=st.integers(1, 6), block_count=st.integers(1, 6), square_count=st.integers(1, 3))
def test_assign_trials_forms_exact_latin_square_without_dropouts(system_count, block_count, square_count):
    study = build_study(system_count, system_count * block_count, practice=0)
    _, cell_counts = assign_panel(study, system_count * square_count)
    assert set(cell_counts) == {square_count}


def test_assign_trials_covers_every_cell_when_listeners_hear_subsets():
    _, cell_counts = assign_panel(build_study(2, 100, trials=10), listener_count=20)
    assert set(cell_counts) == {1}


def test_assign_trials_is_determined_by_seed():
    first, same_seed, other_seed = (assign_panel(build_study(3, 12, seed=seed), 3)[0] for seed in (1, 1, 2))
    assert first == same_seed != other_seed


def test_assign_trials_presents_every_cell_when_repeat_sentences_is_set():
    assignments, cell_counts = assign_panel(build_study(3, 4, repeat_sentences=True), listener_count=2)
    assert len(assignments[0]) == 12
    assert set(cell_counts) == {2}


def test_assign_trials_counterbalances_pair_order():
    _, cell_counts = assign_panel(build_study(3, 6, test="cmos"), listener_count=6)
    assert set(cell_counts) == {1}


def test_assign_trials_puts_repeat_after_original():
    assignments, _ = assign_panel(build_study(2, 10, repeats=3), listener_count=10)
    for trials in assignments:
        assert len(trials) == 13
        for position, trial in enumerate(trials):
            earlier_utterances = [earlier_trial.utterance for earlier_trial in trials[:position]]
            assert (trial.role is TrialRole.REPEAT) == (trial.utterance in earlier_utterances)


def test_assign_trials_practises_best_worst_then_median_system():
    trials = assign_trials(build_study(5, 20), {}, listener_index=0, ranking=["s3", "s0", "s4", "s1", "s2"])
    assert [trial.systems[0] for trial in trials if trial.role is TrialRole.PRACTICE] == ["s2", "s3", "s4"]


def test_join_study_ranks_practice_systems_by_stored_ratings(any_database, tmp_path):
    study, code = create_tone_study(any_database, tmp_path, SYSTEMS[:3], sentence_count=6, practice=3)
    scores = dict(zip(SYSTEMS[:3], (5, 1, 3), strict=True))
    simulate_listener(any_database, study, code, lambda trial: scores[trial.systems[0]])
    trials = get_listener_trials(any_database, study, join_new_listener(any_database, code).token)
    assert [scores[trial.systems[0]] for trial in trials[:3]] == [5, 1, 3]


def test_join_study_balances_cells_across_concurrent_listeners(any_database, tmp_path):
    study, code = create_tone_study(any_database, tmp_path, SYSTEMS, sentence_count=8)
    with ThreadPoolExecutor(12) as pool:
        sessions = list(pool.map(lambda _: join_new_listener(any_database, code), range(12)))
    cell_counts = Counter(
        (trial.utterance, trial.systems)
        for session in sessions
        for trial in get_listener_trials(any_database, study, session.token)
    )
    assert list(cell_counts.values()) == [3] * 32


def test_join_study_reassigns_cells_of_timed_out_listeners(any_database, tmp_path, monkeypatch):
    study, code = create_tone_study(any_database, tmp_path, SYSTEMS, sentence_count=8)
    monkeypatch.setattr(eligibility, "INACTIVITY_TIMEOUT_S", -1)
    for answer_count in (8, 0, 3, 8, 5, 8, 1, 8, 8, 8, 8):
        simulate_listener(any_database, study, code, stop_after=answer_count)
    progress = get_study_progress(any_database, study)
    assert progress.counts.counted_trial_count == 65  # About two for each of the 32 cells.
    assert 1 <= progress.min_ratings_per_cell <= progress.max_ratings_per_cell <= 3
