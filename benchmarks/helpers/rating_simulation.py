"""Simulated listening tests. A latent score is a system's mean plus normal random effects, then rounded to a scale."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from sikia.db.records import DesignCell, SpeechTrial, StudyState, TrialRole
from sikia.listening.analysis.variance_components import VarianceComponents
from sikia.listening.participation.trial_assignment import assign_trials
from sikia.listening.studies.model import StimulusManifest, Study, UtteranceInfo
from sikia.listening.studies.scales import RatingScale
from sikia.listening.studies.settings import parse_study_settings

# Maps latent scores to observed scores.
ResponseFunction = Callable[[np.ndarray], np.ndarray]

DROPOUT_PROBABILITY = 0.3
# A listener who drops out has completed a uniformly distributed fraction of their trials, from this value to 1.
MIN_COMPLETED_FRACTION = 0.2
# These listeners respond at random, and are not screened out.
CARELESS_PROBABILITY = 0.15


def to_mos(latent: np.ndarray) -> np.ndarray:
    return np.clip(latent.round(), 1, 5)


def to_cmos(latent: np.ndarray) -> np.ndarray:
    return np.clip(latent.round(), -3, 3)


def to_slider(latent: np.ndarray) -> np.ndarray:
    return np.clip((15 * latent).round(), 0, 100)


def to_binary(latent: np.ndarray) -> np.ndarray:
    return np.where(latent > 0, 1.0, 0.0)


def to_preference(latent: np.ndarray) -> np.ndarray:
    return np.select([latent > 0.3, latent < -0.3], [1, 0], 0.5)


def to_error_rate(latent: np.ndarray, word_count: int) -> np.ndarray:
    return np.clip((2 * latent).round(), 0, word_count) / word_count


def build_study(systems: Sequence[str], sentence_count: int, **settings: object) -> Study:
    """Return an unsaved study whose utterance ids are the integers from 0."""
    utterance = UtteranceInfo(text="habari", category="", duration_s=1, flac_size_bytes=1)
    utterances = {str(index): utterance for index in range(sentence_count)}
    manifest = StimulusManifest(systems=systems, utterances=utterances, sample_rate=1, loudness_lufs=0, warnings=[])
    return Study(0, "simulated", StudyState.OPEN, parse_study_settings(settings), manifest)


def assign_test_trials(study: Study, listener_count: int) -> list[tuple[int, SpeechTrial]]:
    """Return each listener's index and test trials, in order, from the study's real trial assignment."""
    rating_counts = Counter()
    assigned_trials = []
    for listener_index in range(listener_count):
        for trial in assign_trials(study, rating_counts, listener_index, []):
            if trial.role is TrialRole.TEST:
                rating_counts[DesignCell(trial.utterance, trial.systems)] += 1
                assigned_trials.append((listener_index, trial))
    return assigned_trials


def draw_latent_noise(cells: np.ndarray, variances: VarianceComponents, rng: np.random.Generator) -> np.ndarray:
    """Sum the random effects of each column of `cells`, which holds listener, utterance and system indices."""
    listeners, utterances, systems = cells
    listener_count, sentence_count, system_count = cells.max(axis=1) + 1

    def draw_effects(variance: float, *shape: int) -> np.ndarray:
        return rng.normal(0, variance**0.5, shape)

    return (
        draw_effects(variances.listener, listener_count)[listeners]
        + draw_effects(variances.utterance, sentence_count)[utterances]
        + draw_effects(variances.listener_by_system, listener_count, system_count)[listeners, systems]
        + draw_effects(variances.utterance_by_system, sentence_count, system_count)[utterances, systems]
        + draw_effects(variances.residual, len(systems))
    )


def draw_completed_fractions(listener_count: int, dropout_probability: float, rng: np.random.Generator) -> np.ndarray:
    drops_out = rng.random(listener_count) < dropout_probability
    return np.where(drops_out, rng.uniform(MIN_COMPLETED_FRACTION, 1, listener_count), 1)


def draw_random_scores(scale: RatingScale, count: int, rng: np.random.Generator) -> np.ndarray:
    """Draw uniformly from the points of `scale`, or from nine points of a continuous scale."""
    points = np.linspace(scale.min_score, scale.max_score, round(scale.span / (scale.step or 0.125)) + 1)
    return rng.choice(points, count)
