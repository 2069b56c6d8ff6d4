"""Describe a study's listeners: who took part, who was excluded, and what the others said about themselves."""

from collections import Counter

import pandas as pd

from sikia.db.records import ExclusionCategory
from sikia.listening.analysis.methods.formatting import format_count, format_frequencies, join_phrases
from sikia.listening.analysis.responses import StudyResponses
from sikia.listening.analysis.screening import (
    MUSHRA_MAX_FAILED_ITEM_RATIO,
    MUSHRA_MAX_HIGH_ANCHOR_LISTENER_RATIO,
    MUSHRA_SCORE_THRESHOLD,
    ScreeningRule,
)
from sikia.listening.i18n import FALLBACK_LOCALE, load_builtin_strings, resolve_string
from sikia.listening.participation.service import MAX_UNPLAYED_RATIO
from sikia.listening.stimuli.signal_generation import HEADPHONE_ROUND_COUNT
from sikia.listening.studies.model import Study
from sikia.listening.studies.protocols import MID_ANCHOR
from sikia.listening.studies.questions import ListenerQuestion


def describe_listeners(responses: StudyResponses) -> list[str]:
    """Account for every listener, with the counts of `responses.counts`."""
    counted_listeners = responses.listeners.loc[responses.get_ratings().frame["listener"].unique()]
    return [
        *_describe_eligibility(responses),
        *_describe_completion(responses, counted_listeners),
        _describe_rule_exclusions(responses),
        *_describe_manual_exclusions(responses),
        *_describe_demographics(responses.study, counted_listeners),
    ]


def _describe_eligibility(responses: StudyResponses) -> list[str]:
    requirements = [
        f"“{'” or “'.join(question.accept)}” to “{_get_question_text(question)}”"
        for question in responses.study.settings.listener_questions
        if question.accept
    ]
    if not requirements:
        return []
    turned_away_count = responses.counts.turned_away_count
    return [f"To take part, a person had to answer {join_phrases(requirements)}; {turned_away_count:,} did not."]


def _describe_completion(responses: StudyResponses, counted_listeners: pd.DataFrame) -> list[str]:
    counts = responses.counts
    sentences = [
        f"Of {format_count(counts.started_count, 'listener')} who began, {counts.finished_count:,} finished.",
        "Anyone who withdrew and deleted their answers is not among these.",
    ]
    if partial_count := len(counted_listeners) - counted_listeners["has_finished"].sum():
        sentences.append(f"The ratings of {partial_count:,} who did not finish were kept.")
    return sentences


def _describe_rule_exclusions(responses: StudyResponses) -> str:
    study = responses.study
    violation_counts = Counter(violation.rule for violation in responses.rule_violations)
    rules = [
        f"{phrase} ({violation_counts[rule]:,})"
        for rule, phrase in _describe_rules(study).items()
        # No setting records the playback rule, and a study of format 0001 did not have it.
        if rule is not ScreeningRule.PLAYBACK or violation_counts[rule]
    ]
    if not rules:
        return "No screening rule was set."
    sentence = f"By rules fixed beforehand, a listener was excluded who {'; or '.join(rules)}."
    if len(rules) > 1:
        sentence += f" Together, the rules excluded {len(responses.rule_exclusion_reasons):,}."
    settings = study.settings
    if len(settings.questions) > 1 and (settings.attention_checks or settings.repeats or settings.protocol.has_anchors):
        sentence += " Screening used the ratings of the first question."
    return sentence


def _describe_rules(study: Study) -> dict[ScreeningRule, str]:
    """Return each rule that can exclude a listener, as a phrase that completes "a listener was excluded who ..."."""
    settings = study.settings
    limits = settings.screening
    rules = {}
    if settings.headphone_check and limits.min_headphone_answers:
        max_error_count = HEADPHONE_ROUND_COUNT - limits.min_headphone_answers
        rules[ScreeningRule.HEADPHONE_CHECK] = (
            f"failed {_format_excess(max_error_count, 'round')} of the headphone check"
        )
    if settings.attention_checks > limits.max_failed_checks:
        criterion = "prefer the intact clip" if settings.protocol.is_paired else "rate it below the scale's midpoint"
        rules[ScreeningRule.ATTENTION_CHECKS] = (
            f"heard a scrambled clip and did not {criterion}, "
            f"in {_format_excess(limits.max_failed_checks, 'attention check')}"
        )
    if settings.repeats and limits.max_repeat_difference < 1:
        rules[ScreeningRule.REPEATS] = (
            f"changed their rating in repeated trials by more than {100 * limits.max_repeat_difference:g}% of the "
            "scale on average"
        )
    if settings.protocol.has_anchors:
        frequency = f"on more than {MUSHRA_MAX_FAILED_ITEM_RATIO:.0%} of their trials"
        rules[ScreeningRule.HIDDEN_REFERENCE] = f"rated the hidden reference under {MUSHRA_SCORE_THRESHOLD} {frequency}"
        if MID_ANCHOR in study.manifest.anchors:
            rules[ScreeningRule.MID_ANCHOR] = (
                f"rated the mid anchor over {MUSHRA_SCORE_THRESHOLD} {frequency}, disregarding utterances on which "
                f"more than {MUSHRA_MAX_HIGH_ANCHOR_LISTENER_RATIO:.0%} of listeners did so"
            )
    max_unplayed_count = int(MAX_UNPLAYED_RATIO * study.test_trial_count)
    rules[ScreeningRule.PLAYBACK] = f"twice reported {_format_excess(max_unplayed_count, 'trial')} as unplayable"
    return rules


def _format_excess(max_count: int, noun: str) -> str:
    return f"more than {format_count(max_count, noun)}" if max_count else f"any {noun}"


def _describe_manual_exclusions(responses: StudyResponses) -> list[str]:
    """Count the organiser's exclusions by category, except those of listeners whom a rule already excludes."""
    excluded_by_rule = responses.rule_exclusion_reasons
    category_counts = Counter(
        category for listener, category in responses.exclusion_categories.items() if listener not in excluded_by_rule
    )
    if not category_counts:
        return []
    phrases = (
        f"{format_count(category_counts[category], 'listener')} for {category.description}"
        for category in ExclusionCategory
        if category in category_counts
    )
    return [
        f"At their own discretion, the organisers excluded {join_phrases(phrases)}.",
        "The stated error rate does not allow for exclusions that depend on the results.",
    ]


def _describe_demographics(study: Study, counted_listeners: pd.DataFrame) -> list[str]:
    """Count the page languages and the answers to multiple-choice questions. Free-text answers are never quoted."""
    if counted_listeners.empty:
        return []
    settings = study.settings
    language_counts: Counter[str] = Counter()
    for language, count in Counter(counted_listeners["language"]).items():
        language_counts[resolve_string(language, settings.strings, "language_name")] += count
    sentences = [f"The listeners who were counted took the test in {format_frequencies(language_counts)}."]

    strings = load_builtin_strings(FALLBACK_LOCALE)
    items = [
        (question.id, _get_question_text(question), question.choice_names) for question in settings.listener_questions
    ]
    items += [(key, str(strings[key]), list(strings.get(f"{key}_options", []))) for key in settings.about]
    for question_id, text, choices in items:
        if choice_counts := Counter(answer for answer in counted_listeners[question_id] if answer in choices):
            sentences.append(f"To “{text}”, they answered {format_frequencies(choice_counts)}.")
    return sentences


def _get_question_text(question: ListenerQuestion) -> str:
    """Return the English text of `question`, or its first translation."""
    return question.text.get(FALLBACK_LOCALE) or next(iter(question.text.values()))
