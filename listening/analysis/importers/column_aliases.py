"""Accepted names of the columns of a ratings table, by role and in order of preference."""

import re

from sikia.backends.tabular import normalise_column_name

# The columns that identify a rating.
KEY_COLUMNS = {
    "listener": (
        "listener", "listener id", "rater", "rater id", "subject", "subject id", "participant", "participant id",
        "worker id", "worker", "judge", "annotator", "evaluator", "user", "user id", "session uuid", "respondent",
        "respondent id", "response id", "prolific pid", "prolific id", "email", "email address", "username",
    ),
    "system": (
        "system", "system id", "system name", "model", "model name", "condition", "condition name", "condition num",
        "run", "voice", "method", "rating stimulus", "stimuli",
    ),
    "utterance": (
        "utterance", "utterance id", "sentence", "sentence id", "utt", "utt id", "clip title", "sample id", "sample",
        "item", "item id", "trial id", "text", "raw text", "clip id", "clip", "stimulus", "file", "file name", "audio",
        "path", "file path", "audio path", "audio file", "audio url", "url", "wav", "wav path", "short file name",
    ),
}  # fmt: skip
OPTIONAL_COLUMNS = {
    "question": ("question", "question type", "aspect", "attribute", "criterion", "dimension"),
    **{name: (name,) for name in ("answered_at", "planned_listeners", "planned_ratings", "planned_threshold")},
    **{name: (name,) for name in ("against", "category", "excluded", "role", "scale_low", "scale_high", "quantity")},
}
_PAIR_PREFIXES = ("system", "model", "condition", "voice", "clip", "file", "audio", "sample", "stimulus", "option", "")
# The two systems of an A/B trial, and the listener's choice.
AB_COLUMNS = {
    "first": (
        *(f"{prefix} {position}" for prefix in _PAIR_PREFIXES for position in ("a", "1", "left")),
        "left system", "first",
    ),
    "second": (
        *(f"{prefix} {position}" for prefix in _PAIR_PREFIXES for position in ("b", "2", "right")),
        "right system", "second",
    ),
    "choice": (
        "choice", "preference", "preferred", "preferred system", "winner", "chosen", "selected", "better", "answer",
        "response", "vote", "result",
    ),
}  # fmt: skip
# A column whose name has only these words and filler words holds scores: "Overall quality", "naturalness_mos".
_SCORE_WORDS = set(
    "score rating mos smos cmos nmos dmos mushra vote overall clarity naturalness quality similarity intelligibility "
    "pronunciation rhythm prosody effort verdict".split()
)
_FILLER_WORDS = {"listening", "speaker", "speech", "audio", "sound", "stimuli", "opinion", "of"}
_ERROR_RATE_NAME = re.compile(
    r"""
    \b (wer | cer) \b
    | \b error \ ? rate
    | ^ per $
    """,
    re.VERBOSE,
)
_SCORE_RANGE = re.compile(
    r"""
    (?<= [^\W\d] | [\s(\[_] )                          # after the question's name
    (?P<to_min> -? [0-9] ) [\s_]* to [\s_]* \+? (?P<to_max> [0-9]+ ) \W* $         # Warmth (1 to 7), warmth_1to7
    | \( \s* (?P<dash_min> -? [0-9] ) \s* [-–] \s* (?P<dash_max> [0-9]+ ) \s* \)   # Warmth (1-7)
    """,
    re.VERBOSE | re.IGNORECASE,
)
# Names that are recognised even without a separator between their words.
_CONCATENATED_SCORE_NAMES = ("ratingscore", "listeningeffort")


def is_score_column_name(column_name: str) -> bool:
    words = set(_split_words(column_name)) - _FILLER_WORDS
    return (
        bool(words and words <= _SCORE_WORDS)
        or normalise_column_name(column_name) in _CONCATENATED_SCORE_NAMES
        or is_error_rate_name(column_name)
        or find_score_range(column_name) is not None
    )


def is_error_rate_name(column_name: str) -> bool:
    return bool(_ERROR_RATE_NAME.search(" ".join(_split_words(column_name))))


def find_score_range(column_name: str) -> tuple[int, int] | None:
    """Return the range that a name such as "Warmth (1-7)" states, if any."""
    if match := _SCORE_RANGE.search(column_name):
        return int(match["to_min"] or match["dash_min"]), int(match["to_max"] or match["dash_max"])
    return None


def _split_words(column_name: str) -> list[str]:
    return re.findall(r"[^\W_]+", column_name.casefold())
