"""Post-screening of listeners, by the rules in the study's settings.

Every `rows` parameter is `StudyResponses.rows`.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

import pandas as pd

from sikia.backends.audio_files import REFERENCE_SYSTEM
from sikia.db.records import RejectionReason, TrialRole
from sikia.listening.analysis.ratings import mirror_scores
from sikia.listening.stimuli.signal_generation import HEADPHONE_ROUND_COUNT
from sikia.listening.studies.model import Study
from sikia.listening.studies.protocols import MID_ANCHOR
from sikia.listening.studies.scales import ScoreType

# ITU-R BS.1534-3, post-screening of assessors.
MUSHRA_SCORE_THRESHOLD = 90
MUSHRA_MAX_FAILED_ITEM_RATIO = 0.15
MUSHRA_MAX_HIGH_ANCHOR_LISTENER_RATIO = 0.25
MIN_STRAIGHTLINING_RESPONSE_COUNT = 8

# Yields (listener name, reason).
_Failures = Iterator[tuple[str, str]]


class ScreeningRule(Enum):
    PLAYBACK = auto()
    ATTENTION_CHECKS = auto()
    REPEATS = auto()
    HEADPHONE_CHECK = auto()
    HIDDEN_REFERENCE = auto()
    MID_ANCHOR = auto()


@dataclass(frozen=True)
class RuleViolation:
    listener: str
    rule: ScreeningRule
    reason: str
    """Generated from a fixed template and counts. It contains no text from a listener or an organiser."""


def find_rule_violations(rows: pd.DataFrame, listeners: pd.DataFrame, study: Study) -> list[RuleViolation]:
    """Return every violation of a screening rule. A listener can have one for each rule."""
    failures_by_rule = {
        ScreeningRule.PLAYBACK: _screen_playback(listeners),
        ScreeningRule.ATTENTION_CHECKS: _screen_attention_checks(rows, study),
        ScreeningRule.REPEATS: _screen_repeats(rows, study),
        ScreeningRule.HEADPHONE_CHECK: _screen_headphone_check(rows, study),
    }
    if study.settings.protocol.has_anchors:
        test_rows = _select_first_question(rows, study, TrialRole.TEST)
        failures_by_rule[ScreeningRule.HIDDEN_REFERENCE] = _screen_hidden_reference(test_rows)
        failures_by_rule[ScreeningRule.MID_ANCHOR] = _screen_mid_anchor(test_rows)
    return [
        RuleViolation(listener, rule, reason)
        for rule, failures in failures_by_rule.items()
        for listener, reason in failures
    ]


def find_straightliners(rows: pd.DataFrame, study: Study) -> list[str]:
    """Return the listeners who gave the same response in every trial. That can be honest, so none is excluded."""
    scale = study.rating_scales[0]
    if scale.score_type is ScoreType.ERROR_RATE or scale.is_discrimination:
        return []
    test_rows = _select_first_question(rows, study, TrialRole.TEST)
    responses = test_rows["score"]
    if scale.is_paired:
        # Stored scores are oriented to favour `system`. Restore the presentation order to get the button pressed.
        responses = responses.where(test_rows["system"] == test_rows["last_shown"], mirror_scores(responses, scale))
    counts = responses.groupby(test_rows["listener"]).agg(["size", "nunique"])
    return list(counts.index[(counts["size"] >= MIN_STRAIGHTLINING_RESPONSE_COUNT) & (counts["nunique"] == 1)])


def _select_first_question(rows: pd.DataFrame, study: Study, role: TrialRole) -> pd.DataFrame:
    """Return the responses to the study's first question in trials of `role`. Screening uses only that question."""
    return rows[(rows["role"] == role) & (rows["question"] == study.rating_scales[0].id)]


def _screen_playback(listeners: pd.DataFrame) -> _Failures:
    for listener in listeners.index[listeners["refusal"] == RejectionReason.NOT_PLAYED]:
        yield listener, "could not play too many clips"


def _screen_attention_checks(rows: pd.DataFrame, study: Study) -> _Failures:
    scale = study.rating_scales[0]
    checks = _select_first_question(rows, study, TrialRole.ATTENTION)
    # A paired check scores the intact stimulus against the degraded one. Any other check scores the degraded one.
    is_failed = checks["score"] <= scale.midpoint if scale.is_paired else checks["score"] >= scale.midpoint
    # A check that was reported as unplayable twice counts as failed.
    skipped_checks = rows[(rows["role"] == TrialRole.ATTENTION) & rows["is_retry"] & rows["unplayable"]]
    failure_counts = pd.concat([checks.loc[is_failed, "listener"], skipped_checks["listener"]]).value_counts()
    for listener, failure_count in failure_counts.items():
        if failure_count > study.settings.screening.max_failed_checks:
            yield str(listener), f"failed {failure_count} of {study.settings.attention_checks} attention checks"


def _screen_repeats(rows: pd.DataFrame, study: Study) -> _Failures:
    repeats = _select_first_question(rows, study, TrialRole.REPEAT).merge(
        _select_first_question(rows, study, TrialRole.TEST),
        on=["listener", "system", "against", "utterance"],
        suffixes=("_repeat", "_original"),
    )
    differences = (repeats["score_repeat"] - repeats["score_original"]).abs()
    max_difference = study.settings.screening.max_repeat_difference * study.rating_scales[0].span
    for listener, mean_difference in differences.groupby(repeats["listener"]).mean().items():
        if mean_difference > max_difference:
            yield str(listener), f"repeated ratings differ by {mean_difference:.1f} on average"


def _screen_headphone_check(rows: pd.DataFrame, study: Study) -> _Failures:
    rounds = rows[rows["role"] == TrialRole.HEADPHONES]
    is_incorrect = rounds["chosen_burst"] != rounds["correct_burst"]
    for listener, error_count in is_incorrect.groupby(rounds["listener"]).sum().items():
        if HEADPHONE_ROUND_COUNT - error_count < study.settings.screening.min_headphone_answers:
            yield str(listener), f"missed {error_count} of {HEADPHONE_ROUND_COUNT} rounds of the headphone check"


def _screen_hidden_reference(test_rows: pd.DataFrame) -> _Failures:
    reference_rows = test_rows[test_rows["system"] == REFERENCE_SYSTEM]
    is_low = reference_rows["score"] < MUSHRA_SCORE_THRESHOLD
    return _screen_mushra_items(reference_rows, is_low, f"the hidden reference under {MUSHRA_SCORE_THRESHOLD}")


def _screen_mid_anchor(test_rows: pd.DataFrame) -> _Failures:
    anchor_rows = test_rows[test_rows["system"] == MID_ANCHOR]
    is_high = anchor_rows["score"] > MUSHRA_SCORE_THRESHOLD
    # An item whose anchor many listeners rate high was not degraded enough to screen by.
    is_high &= is_high.groupby(anchor_rows["utterance"]).transform("mean") <= MUSHRA_MAX_HIGH_ANCHOR_LISTENER_RATIO
    return _screen_mushra_items(anchor_rows, is_high, f"the mid anchor over {MUSHRA_SCORE_THRESHOLD}")


def _screen_mushra_items(rows: pd.DataFrame, is_failed: pd.Series, description: str) -> _Failures:
    for listener, failed_ratio in is_failed.groupby(rows["listener"]).mean().items():
        if failed_ratio > MUSHRA_MAX_FAILED_ITEM_RATIO:
            yield str(listener), f"rated {description} on {failed_ratio:.0%} of items"
