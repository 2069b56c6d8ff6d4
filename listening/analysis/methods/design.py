"""Describe a study's task, stimuli and procedure."""

import re

import pandas as pd

from sikia.backends.audio_files import REFERENCE_SYSTEM
from sikia.db.records import TrialRole
from sikia.listening.analysis.methods.formatting import format_count, join_phrases
from sikia.listening.analysis.responses import StudyResponses, count_trials
from sikia.listening.i18n import FALLBACK_LOCALE
from sikia.listening.stimuli.signal_generation import HEADPHONE_ROUND_COUNT
from sikia.listening.studies.model import Study
from sikia.listening.studies.protocols import ANCHOR_CUTOFFS_HZ
from sikia.listening.studies.questions import TrialQuestion

# The rule is applied by ui/js/listening-test/trial-playback.js. A test checks that the two values agree.
MIN_PLAYED_FRACTION = 0.9
# A scale with more labels is described by its first and last.
MAX_LISTED_LABEL_COUNT = 3

# By the setting `test`. `_describe_slider_trial` covers the other protocols.
_TRIAL_DESCRIPTIONS = {
    "mos": "Each trial presented one clip.",
    "similarity": "Each trial presented one clip, and the labelled reference recording of the same utterance.",
    "preference": "Each trial presented two clips of one utterance, A and B. No preference counted as half for each.",
    "cmos": "Each trial presented two clips of one utterance, A and B.",
    "abx": "Each trial presented two clips of one utterance, A and B, and a copy of one of them, X. A trial was scored "
    "as correct if the listener identified X.",
    "xab": "Each trial presented two clips of one utterance, A and B, and its labelled reference recording. No "
    "preference counted as half for each.",
    "words": "Each trial presented one clip, and was scored by the proportion of its words that were marked.",
    "transcription": "Each trial presented one clip. Word and character error rates compare normalised texts, are "
    "capped at 1 per trial, and are averaged over trials.",
}
# An item of `Provenance.settings` that is a number or a speaker id. Any other can be a path or a server's address.
_PUBLIC_VOICE_SETTING = re.compile(r"\w+ -?[0-9.]+(e-?[0-9]+)?|speaker [\w-]+")


def describe_task(responses: StudyResponses) -> list[str]:
    """Name the protocol, and describe one trial and its questions."""
    study = responses.study
    settings, manifest = study.settings, study.manifest
    sources = []
    if system_count := sum(system != REFERENCE_SYSTEM for system in manifest.systems):
        sources.append(format_count(system_count, "system"))
    if REFERENCE_SYSTEM in manifest.systems:
        sources.append("reference recordings")
    sentences = [
        f"We ran an online {_format_protocol_title(responses)} test with {join_phrases(sources)}, on "
        f"{format_count(len(manifest.utterances), 'utterance')}.",
        _describe_slider_trial(study) if settings.protocol.has_sliders else _TRIAL_DESCRIPTIONS[settings.test],
    ]
    if manifest.without_reference:
        covered_count = len(manifest.utterances) - len(manifest.without_reference)
        sentences.append(f"The reference recordings covered {covered_count} of the utterances.")
    questions = join_phrases(map(_quote_question, settings.questions))
    sentences.append(f"Listeners were asked {questions}{'' if questions.endswith('”') else '.'}")
    if settings.threshold is not None:
        sentences.append(f"A threshold of {100 * settings.threshold:g}% yes answers was fixed before the first rating.")
    return [
        *sentences,
        f"Listeners were {'shown' if settings.shows_text else 'not shown'} the text of the utterance, and were never "
        "told which system made a clip.",
    ]


def describe_stimuli(responses: StudyResponses) -> list[str]:
    """Describe the preprocessing, and the provenance of each system that Sikia synthesised."""
    manifest, clips = responses.study.manifest, responses.clips
    sentences = [
        f"Clips were given the same leading and trailing silence, normalised to {manifest.loudness_lufs:.1f} LUFS "
        f"(ITU-R BS.1770) and delivered as 16-bit mono FLAC at {_to_khz(manifest.sample_rate)} kHz."
    ]
    source_rates = sorted(clips["rate_hz"].dropna().unique())
    if source_rates != [manifest.sample_rate]:
        sentences.append(f"Their original sample rates were {join_phrases(map(_to_khz, source_rates))} kHz.")
    if "voice" in clips:
        voice_clips = clips.dropna(subset="voice").groupby("system", sort=False)
        sentences += [_describe_voice(str(system), system_clips) for system, system_clips in voice_clips]
    return sentences


def describe_procedure(responses: StudyResponses) -> list[str]:
    """Describe a listener's session: the assignment of trials, the uncounted trials and the playback rules."""
    return [
        *_describe_assignment(responses.study),
        *_describe_setup_steps(responses.study),
        _describe_practice(responses),
        *_describe_checks(responses.study),
        *_describe_playback(responses.study),
        *_describe_playback_failures(responses.rows),
    ]


def _format_protocol_title(responses: StudyResponses) -> str:
    """Return the protocol's title, unless the study departs from the standard that the title names."""
    study = responses.study
    settings = study.settings
    if settings.protocol.has_anchors:
        has_every_anchor = set(study.manifest.anchors) == set(ANCHOR_CUTOFFS_HZ)
        # ITU-R BS.1534 requires both anchors, a training phase and unlimited listening.
        is_standard = has_every_anchor and min(_list_practice_counts(responses)) > 0 and not settings.max_plays
        return settings.protocol.title if is_standard else "MUSHRA-like"
    if settings.protocol.has_sliders:
        return "side-by-side rating"
    if settings.test == "mos":
        titles = (_format_binary_title(question) or settings.protocol.title for question in settings.questions)
        return join_phrases(dict.fromkeys(titles))
    return settings.protocol.title


def _format_binary_title(question: TrialQuestion) -> str | None:
    """Return the name of a test with a two-label `question`, or None if it has more labels."""
    if question.label_count > 2:
        return None
    return "yes/no" if {label.casefold() for label in _get_labels(question)} == {"no", "yes"} else "two-choice"


def _describe_slider_trial(study: Study) -> str:
    if not study.settings.protocol.has_anchors:
        return "Each trial presented all clips of one utterance in random order, with no labelled reference or anchors."
    used_cutoffs = [_to_khz(ANCHOR_CUTOFFS_HZ[anchor]) for anchor in study.manifest.anchors]
    anchors = "an anchor" if len(used_cutoffs) == 1 else "anchors"
    sentences = [
        "Each trial presented the labelled reference recording of one utterance and, in random order, every system's "
        f"clip, a hidden copy of the reference, and {anchors} low-pass filtered at {join_phrases(used_cutoffs)} kHz."
    ]
    sentences += [
        f"The {_to_khz(cutoff_hz)} kHz anchor was left out, because the sample rate was too low for it to differ from "
        "the reference."
        for anchor, cutoff_hz in ANCHOR_CUTOFFS_HZ.items()
        if anchor not in study.manifest.anchors
    ]
    return " ".join(sentences)


def _get_labels(question: TrialQuestion) -> list[str]:
    """Return the labels in the language of `question.title`."""
    return question.labels.get(FALLBACK_LOCALE) or next(iter(question.labels.values()))


def _quote_question(question: TrialQuestion) -> str:
    labels = _get_labels(question)
    if question.form == "sliders":
        scale = f" (sliders from {question.min_score} to {question.max_score}, labelled {labels[0]} to {labels[-1]})"
    elif question.form != "scale":
        scale = ""
    elif len(labels) <= MAX_LISTED_LABEL_COUNT:
        scale = f" ({join_phrases(labels, 'or')})"
    else:
        scale = f" ({len(labels)} points, {question.min_score} = {labels[0]} to {question.max_score} = {labels[-1]})"
    return f"“{question.title}”{scale}"


def _describe_voice(system: str, clips: pd.DataFrame) -> str:
    """Give the provenance of `system`, from its rows of `StudyResponses.clips`."""
    clip = clips.iloc[0]
    # The earliest format of `clips.record` has no weights hash.
    weights = f"; weights {clip['weights']}" if isinstance(clip.get("weights"), str) else ""
    # A sentence with a given IPA transcription bypasses the front end, so one system can have two values.
    front_ends = join_phrases(clips["front_end"].unique(), "or")
    settings = filter(_PUBLIC_VOICE_SETTING.fullmatch, clip["settings"].split(", "))
    return (
        f"{system} was rendered by the {clip['engine']} engine (licence: {clip['licence']}{weights}), "
        f"from {front_ends}, with {', '.join([f'seed {clip["seed"]:.0f}', *settings])}."
    )


def _describe_assignment(study: Study) -> list[str]:
    settings = study.settings
    trial_count, condition_count = study.test_trial_count, len(study.conditions)
    trials = format_count(trial_count, "test trial")
    if not settings.repeat_sentences or condition_count == 1:
        trials += ", with a different utterance in each" if trial_count > 1 else ""
    order = "random" if condition_count == 1 else "block-randomised"
    sentences = [f"Each listener was assigned {trials}, in their own {order} order (seed {settings.seed})."]
    if condition_count == 1:
        if trial_count < len(study.manifest.utterances):
            sentences.append("The utterances with the fewest ratings so far were assigned first.")
        return sentences

    condition = {1: "system", 2: "ordered pair", 3: "combination of A, B and X"}[len(study.conditions[0])]
    if trial_count < condition_count:
        frequency = f"at most once, out of {condition_count:,}"
    elif trial_count % condition_count or study.manifest.without_reference:
        frequency = "as evenly as the design allowed"
    else:
        frequency = "equally often"
    method = (
        "A listener could hear an utterance more than once"
        if settings.repeat_sentences
        else "Assignment followed an adaptive Latin square"
    )
    sentences.append(
        f"{method}: a listener was assigned each {condition} {frequency}, preferring the utterances on which it had "
        "the fewest ratings so far."
    )
    return sentences


def _describe_setup_steps(study: Study) -> list[str]:
    steps = []
    if study.settings.volume_step:
        steps.append("set the volume on a calibration sound")
    if study.settings.headphone_check:
        steps.append(f"took a Huggins-pitch headphone check of {HEADPHONE_ROUND_COUNT} rounds (Milne et al., 2021)")
    return [f"Listeners first {join_phrases(steps)}."] if steps else []


def _list_practice_counts(responses: StudyResponses) -> list[int]:
    """Return the distinct numbers of practice trials that listeners had before a test trial, in ascending order.

    The responses take precedence over the settings, because a MUSHRA test of format 0001 had no default training.
    """
    study, rows = responses.study, responses.rows
    tested_listeners = rows.loc[rows["role"] == TrialRole.TEST, "listener"].unique()
    practice_rows = rows[rows["role"] == TrialRole.PRACTICE]
    counts = practice_rows.groupby("listener")["position"].nunique().reindex(tested_listeners, fill_value=0)
    return sorted(set(counts)) or [study.practice_trial_count or int(study.settings.protocol.has_anchors)]


def _describe_practice(responses: StudyResponses) -> str:
    *smaller_counts, max_count = _list_practice_counts(responses)
    if not max_count:
        return "There were no practice trials."
    trials = join_phrases([*map(str, smaller_counts), format_count(max_count, "uncounted practice trial")], "or")
    # Without a practice count of its own, a MUSHRA test trains on one of the listener's test trials.
    material = "other utterances" if responses.study.practice_trial_count else "one of their utterances"
    return f"The test trials followed {trials}, drawn from {material}."


def _describe_checks(study: Study) -> list[str]:
    settings = study.settings
    checks = []
    if settings.attention_checks:
        checks.append(f"{format_count(settings.attention_checks, 'attention check')} with a scrambled clip")
    if settings.repeats:
        checks.append(f"{format_count(settings.repeats, 'repeat')} of an earlier trial")
    return [f"The test also included {join_phrases(checks)}, used only for screening."] if checks else []


def _describe_playback(study: Study) -> list[str]:
    protocol = study.settings.protocol
    max_plays = study.settings.max_plays or protocol.max_plays
    requirement = (
        f"An answer could be submitted only after each clip of the trial had played for at least "
        f"{MIN_PLAYED_FRACTION:.0%} of its duration"
    )
    if protocol.has_sliders:
        requirement += ", summed over its plays"
    if not max_plays:
        return [f"{requirement}.", "Clips could be replayed without limit."]
    limit = "once" if max_plays == 1 else f"{max_plays} times"
    return [f"{requirement}, or had no plays left.", f"Each clip could be played at most {limit}."]


def _describe_playback_failures(rows: pd.DataFrame) -> list[str]:
    test_rows = rows[rows["role"] == TrialRole.TEST]
    failed_count = count_trials(test_rows[test_rows["unplayable"] & ~test_rows["is_retry"]])
    if not failed_count:
        return []
    recovered_count = count_trials(test_rows[~test_rows["unplayable"] & test_rows["is_retry"]])
    return [
        f"Listeners reported {format_count(failed_count, 'test trial')} as unplayable, and rated {recovered_count:,} "
        "of these at a second attempt."
    ]


def _to_khz(frequency_hz: float) -> str:
    return f"{frequency_hz / 1000:g}"
