"""Counterbalanced assignment of trials to a new listener, by an adaptive Latin square.

A *condition* is the systems of one trial: one system in a MOS test, an ordered pair in an A/B test. A *design cell* is
one utterance in one condition, and its *rating count* includes the trials still pending from active listeners.

Each listener gets every condition equally often and each utterance at most once. Within those constraints, the cells
with the lowest rating counts are selected, and ties follow the listener's row of a cyclic Latin square. Without
dropouts the design is exactly that square; with dropouts, later listeners fill the under-rated cells.

`count_matrix` holds the rating counts, with shape (utterance_count, condition_count). A cell without stimuli is NaN.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import cycle, islice

import numpy as np

from sikia.backends.audio_files import REFERENCE_SYSTEM
from sikia.db.records import DesignCell, HeadphoneExample, HeadphoneRound, SpeechTrial, Trial, TrialRole, VolumeStep
from sikia.listening.stimuli.signal_generation import BURST_NUMBERS, HEADPHONE_ROUND_COUNT
from sikia.listening.studies.model import Study
from sikia.listening.studies.protocols import DEGRADED_SYSTEM, Condition

# The weights make the cost lexicographic: each term only breaks the ties that the larger terms leave.
CELL_COUNT_WEIGHT = 1e6
UTTERANCE_COUNT_WEIGHT = 1e3
LATIN_SQUARE_WEIGHT = 1
ROW_INDEX_WEIGHT = 1e-6

# The (row, column) of a cell in `count_matrix`.
CellIndex = tuple[int, int]


def assign_trials(
    study: Study, rating_counts: Mapping[DesignCell, int], listener_index: int, ranking: Sequence[str]
) -> list[Trial]:
    """Return a listener's trials in order: set-up steps, practice, then test trials with repeats and attention checks.

    The result is deterministic, given the arguments and the study's seed.

    Args:
        rating_counts: The rated and pending trials of each cell so far.
        listener_index: The number of listeners who joined earlier, which selects the row of the Latin square.
        ranking: The systems that have ratings, from worst to best. Used to select practice and attention trials.
    """
    settings = study.settings
    conditions = study.conditions
    # The utterance order is shared by all listeners. Every other random choice is specific to the listener.
    utterance_ids = _shuffle(list(study.manifest.utterances), np.random.default_rng(settings.seed))
    rng = np.random.default_rng([settings.seed, listener_index])

    count_matrix = _build_count_matrix(study, rating_counts, utterance_ids)
    if settings.repeat_sentences:
        reserved_count = study.practice_trial_count + settings.attention_checks
        cells = _select_cells_with_repeats(count_matrix, study.test_trial_count, reserved_count, listener_index)
    else:
        cells = _select_latin_square_cells(count_matrix, study.test_trial_count, listener_index)
    trials = [
        SpeechTrial(TrialRole.TEST, utterance_ids[row], conditions[column])
        for row, column in _shuffle_in_blocks(cells, rng)
    ]

    tested_ids = {trial.utterance for trial in trials}
    unused_ids = (utterance_id for utterance_id in _shuffle(utterance_ids, rng) if utterance_id not in tested_ids)
    ranked_systems = _rank_systems(study, ranking)
    trials = _add_repeats(trials, settings.repeats, rng)
    trials = _add_attention_checks(trials, study, unused_ids, ranked_systems, rng)
    setup_steps = _build_setup_steps(study, rng)
    practice_trials = [
        _build_practice_trial(study, next(unused_ids), condition)
        for condition in _select_practice_conditions(study, ranked_systems)
    ]
    if settings.protocol.has_anchors and not practice_trials:
        # ITU-R BS.1534 requires a training phase, and allows it to use the test's own items.
        practice_trials = [replace(trials[-1], role=TrialRole.PRACTICE)]

    speech_trials = practice_trials + trials
    if settings.protocol.has_sliders:
        speech_trials = [replace(trial, systems=tuple(_shuffle(trial.systems, rng))) for trial in speech_trials]
    return [*setup_steps, *speech_trials]


def _shuffle[Item](items: Sequence[Item], rng: np.random.Generator) -> list[Item]:
    """Return a random permutation of `items`, keeping their Python types."""
    return [items[index] for index in rng.permutation(len(items))]


def _build_count_matrix(study: Study, rating_counts: Mapping[DesignCell, int], utterance_ids: list[str]) -> np.ndarray:
    rows = {utterance_id: row for row, utterance_id in enumerate(utterance_ids)}
    columns = {condition: column for column, condition in enumerate(study.conditions)}
    count_matrix = np.zeros((len(rows), len(columns)))
    for (utterance_id, systems), count in rating_counts.items():
        # A slider test has one condition, whose systems are stored in each trial's shuffled order.
        column = 0 if study.settings.protocol.has_sliders else columns[systems]
        count_matrix[rows[utterance_id], column] += count
    if rows_without_reference := [rows[utterance_id] for utterance_id in study.manifest.without_reference]:
        reference_columns = [column for condition, column in columns.items() if REFERENCE_SYSTEM in condition]
        count_matrix[np.ix_(rows_without_reference, reference_columns)] = np.nan
    return count_matrix


def _select_condition_columns(
    count_matrix: np.ndarray, trial_count: int, listener_index: int, *, allow_repeats: bool
) -> np.ndarray:
    """Return the condition column of each trial, with shape (trial_count,).

    Conditions are assigned round-robin, so any remainder goes to those with the fewest ratings. A condition with a
    partial reference is selected at most once per utterance that has a reference. Unless `allow_repeats` is set, all
    such conditions share that quota.
    """
    condition_count = count_matrix.shape[1]
    has_stimuli = ~np.isnan(count_matrix)
    is_partial = ~has_stimuli.all(axis=0)
    rotation = (np.arange(condition_count) - listener_index * trial_count) % condition_count
    columns_by_priority = np.lexsort((rotation, np.nansum(count_matrix, axis=0)))

    selected_columns: list[int] = []
    partial_counts: Counter[int] = Counter()
    for column in islice(cycle(columns_by_priority.tolist()), trial_count * condition_count):
        used_quota = partial_counts[column] if allow_repeats else partial_counts.total()
        if not is_partial[column] or used_quota < has_stimuli[:, column].sum():
            selected_columns.append(column)
            partial_counts[column] += int(is_partial[column])
        if len(selected_columns) == trial_count:
            break
    return np.array(selected_columns)


def _compute_cell_costs(count_matrix: np.ndarray, columns: np.ndarray, listener_index: int) -> np.ndarray:
    """Return the cost of assigning each cell of `columns`, with shape (utterance_count, len(columns)).

    A cell without stimuli has infinite cost.
    """
    utterance_count, condition_count = count_matrix.shape
    rows = np.arange(utterance_count)[:, None]
    # Squaring makes the minimum-cost assignment prefer even counts to a mix of low and high ones.
    cell_costs = (count_matrix[:, columns] - np.nanmin(count_matrix) + 1) ** 2
    utterance_totals = np.nansum(count_matrix, axis=1, keepdims=True)
    is_off_latin_square = (columns - rows - listener_index) % condition_count > 0
    costs = (
        cell_costs * CELL_COUNT_WEIGHT
        + (utterance_totals - utterance_totals.min()) * UTTERANCE_COUNT_WEIGHT
        + is_off_latin_square * LATIN_SQUARE_WEIGHT
        + rows * ROW_INDEX_WEIGHT
    )
    return np.where(np.isnan(costs), np.inf, costs)


def _select_latin_square_cells(count_matrix: np.ndarray, trial_count: int, listener_index: int) -> list[CellIndex]:
    """Select `trial_count` cells with distinct utterances, by solving a linear assignment problem."""
    from scipy.optimize import linear_sum_assignment

    columns = _select_condition_columns(count_matrix, trial_count, listener_index, allow_repeats=False)
    rows, trial_indices = linear_sum_assignment(_compute_cell_costs(count_matrix, columns, listener_index))
    return list(zip(rows.tolist(), columns[trial_indices].tolist(), strict=True))


def _select_cells_with_repeats(
    count_matrix: np.ndarray, trial_count: int, reserved_count: int, listener_index: int
) -> list[CellIndex]:
    """Select the cheapest cells of each condition independently, so that an utterance may occur in several.

    `reserved_count` utterances are left unused for practice and attention checks: first those without a reference,
    then those with the most ratings.
    """
    rows_by_priority = np.lexsort((np.nansum(count_matrix, axis=1), np.isnan(count_matrix).any(axis=1)))
    usable_rows = rows_by_priority[: len(count_matrix) - reserved_count]
    trial_columns = _select_condition_columns(count_matrix, trial_count, listener_index, allow_repeats=True)
    columns, quotas = np.unique(trial_columns, return_counts=True)
    costs = _compute_cell_costs(count_matrix, columns, listener_index)[usable_rows]
    cells = []
    for column, quota, column_costs in zip(columns, quotas, costs.T, strict=True):
        cheapest_rows = usable_rows[np.argsort(column_costs)[:quota]]
        cells += [(int(row), int(column)) for row in cheapest_rows]
    return cells


def _shuffle_in_blocks(cells: list[CellIndex], rng: np.random.Generator) -> list[CellIndex]:
    """Apply block randomisation, with each condition once per block, so that a dropout's ratings are balanced too."""
    occurrence_counts: Counter[int] = Counter()
    keyed_cells = []
    for row, column in _shuffle(cells, rng):
        occurrence_counts[column] += 1
        block_number = occurrence_counts[column]
        keyed_cells.append((block_number, rng.random(), (row, column)))
    return [cell for _, _, cell in sorted(keyed_cells)]


def _add_repeats(test_trials: list[SpeechTrial], repeat_count: int, rng: np.random.Generator) -> list[SpeechTrial]:
    """Return `test_trials` with repeats of `repeat_count` trials from the first half. A repeated pair is reversed."""
    trials = list(test_trials)
    for index in rng.permutation(max(repeat_count, len(test_trials) // 2))[:repeat_count]:
        original = test_trials[index]
        # At least halfway from the original to the end of the test.
        earliest_position = (trials.index(original) + len(trials) + 2) // 2
        repeat = SpeechTrial(TrialRole.REPEAT, original.utterance, original.systems[::-1])
        trials.insert(rng.integers(earliest_position, len(trials) + 1), repeat)
    return trials


def _add_attention_checks(
    rated_trials: list[SpeechTrial],
    study: Study,
    unused_ids: Iterator[str],
    ranked_systems: list[str],
    rng: np.random.Generator,
) -> list[SpeechTrial]:
    """Return `rated_trials` with attention checks at random positions after the first.

    Each check consumes one utterance of `unused_ids`. In a paired test, it sets the degraded stimulus against the best
    system.
    """
    trials = list(rated_trials)
    for utterance_id in islice(unused_ids, study.settings.attention_checks):
        systems: Condition = (DEGRADED_SYSTEM,)
        if study.settings.protocol.is_paired:
            best_system = next(
                system for system in reversed(ranked_systems) if study.has_stimuli(utterance_id, [system])
            )
            systems = (DEGRADED_SYSTEM, best_system) if rng.random() < 0.5 else (best_system, DEGRADED_SYSTEM)
        trials.insert(rng.integers(1, len(trials) + 1), SpeechTrial(TrialRole.ATTENTION, utterance_id, systems))
    return trials


def _build_setup_steps(study: Study, rng: np.random.Generator) -> list[Trial]:
    """Return the volume step and the headphone check, if enabled. Each burst is the correct one equally often."""
    steps: list[Trial] = []
    if study.settings.volume_step:
        steps.append(VolumeStep())
    if study.settings.headphone_check:
        steps.append(HeadphoneExample())
        correct_bursts = rng.permutation(np.resize(BURST_NUMBERS, HEADPHONE_ROUND_COUNT))
        steps += [HeadphoneRound(int(burst)) for burst in correct_bursts]
    return steps


def _rank_systems(study: Study, ranking: Sequence[str]) -> list[str]:
    """Return all systems that listeners rate, from worst to best."""
    protocol = study.settings.protocol
    is_reference_rated = not protocol.shows_reference or protocol.has_sliders
    systems = [system for system in study.manifest.systems if system != REFERENCE_SYSTEM or is_reference_rated]
    if set(systems) <= set(ranking):
        return sorted(systems, key=ranking.index)
    # Until every system has a rating, only the human reference is known to be good.
    return sorted(systems, key=lambda system: system == REFERENCE_SYSTEM)


def _select_practice_conditions(study: Study, ranked_systems: list[str]) -> list[Condition]:
    """Return a condition per practice trial, with the systems of the `practice_systems` setting in turn.

    The default is the best system, the worst, then the rest from the median outwards, to show the scale's range.
    """
    median_index = (len(ranked_systems) - 1) / 2
    inner_systems = sorted(ranked_systems[1:-1], key=lambda system: abs(ranked_systems.index(system) - median_index))
    default_systems = list(dict.fromkeys([ranked_systems[-1], ranked_systems[0], *inner_systems]))
    systems = islice(cycle(study.settings.practice_systems or default_systems), study.practice_trial_count)
    return [next(condition for condition in study.conditions if system in condition) for system in systems]


def _build_practice_trial(study: Study, utterance_id: str, preferred_condition: Condition) -> SpeechTrial:
    """Use `preferred_condition`, or else the first condition that has stimuli for `utterance_id`."""
    candidates = (preferred_condition, *study.conditions)
    condition = next(candidate for candidate in candidates if study.has_stimuli(utterance_id, candidate))
    return SpeechTrial(TrialRole.PRACTICE, utterance_id, condition)
