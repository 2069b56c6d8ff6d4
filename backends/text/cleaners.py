"""Text cleaners: Unicode normalisation, punctuation folding, and removal of Markdown and invisible characters."""

import html
import re
import unicodedata

_PUNCTUATION_FOLDING = str.maketrans(
    dict.fromkeys("‘’‚‛ʼ´′ꞌ", "'")
    | dict.fromkeys("“”„‟«»″‹›", '"')
    | dict.fromkeys("‐‑‒–−", "-")
    | dict.fromkeys("—―", " - ")
    | dict.fromkeys("෴।。", ".")
    | {"⁄": "/", "º": "°", "℃": "°C", "℉": "°F"}
)
# Excluded from NFKC normalisation, which would turn 5² into 52.
_SUPERSCRIPT_DIGIT = re.compile(r"([⁰¹²³⁴-⁹])")
_BEFORE_VULGAR_FRACTION = re.compile(r"(?=[¼-¾⅐-⅞])")
_INVISIBLE_CHARACTER = re.compile("[\u00ad\u200b\u200c\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff\ufe0e\ufe0f]")
# A zero-width joiner does not affect pronunciation. It is kept only inside a Sinhala conjunct, for correct rendering.
_STRAY_JOINER = re.compile("(?<!්)\u200d|\u200d(?![ක-ෆ])")
_HTML_ENTITY = re.compile(r"&(?:[a-z]{2,6}|#[0-9]{2,5});")
_NON_ASCII_DIGIT = re.compile(r"(?![0-9])\d")

_MARKDOWN_LINK = re.compile(r"!?\[(?P<text>[^\[\]\n]{1,300})\]\([^()\s]{0,500}\)")
_MARKDOWN_BLOCK_PREFIX = re.compile(r"^ {0,8}(?:#{1,6}|>{1,4}|[-*+•●▪]) (?P<text>.*)", re.MULTILINE)
_MARKDOWN_FENCE_OR_RULE = re.compile(r"^(?:```.*|[-=*_]{3,})$", re.MULTILINE)
_MARKDOWN_EMPHASIS = re.compile(
    r"""
    (?<![\w*]) (?P<delimiter> \*{1,3} | _{1,3} | ~~ ) (?=[^\s*_]) (?! [0-9]+\# )
    (?P<text> [^*_~\n]{1,500} )
    (?<![ ]) (?P=delimiter) (?![0-9\#])    # not the asterisks of a USSD code, such as *150*00#
    """,
    re.VERBOSE,
)
_BACKTICK_AS_APOSTROPHE = re.compile(r"(?<=[Nn][Gg])`(?=[aeiouAEIOU])")  # ng`ombe
_UNPAIRED_MARKDOWN_DELIMITER = re.compile(r"(?<!\*)\*\*(?![*0-9])|`")
_MARKDOWN_SUBSTITUTIONS = [
    (_MARKDOWN_LINK, r"\g<text>"),
    (_MARKDOWN_BLOCK_PREFIX, r"\n\g<text>\n"),
    (_MARKDOWN_FENCE_OR_RULE, ""),
    (_MARKDOWN_EMPHASIS, r"\g<text>"),
    (_BACKTICK_AS_APOSTROPHE, "'"),
    (_UNPAIRED_MARKDOWN_DELIMITER, ""),
]
# A line break before a lower-case letter comes from hard wrapping in e-mail or PDF. Any other line break is a pause.
_SOFT_LINE_BREAK = re.compile(r"(?<!\n)\n(?=[a-z])")
_REPEATED_LETTER = re.compile(r"([A-Za-z])\1{2,}")


def clean_text(text: str) -> str:
    """Convert typed or pasted `text` to the canonical form that the tokeniser expects."""
    text = _HTML_ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    text = _STRAY_JOINER.sub("", text)
    text = _INVISIBLE_CHARACTER.sub("", text)
    # Punctuation is folded both before NFKC, which would decompose some of it, and after, which can produce more.
    text = text.translate(_PUNCTUATION_FOLDING)
    text = _BEFORE_VULGAR_FRACTION.sub(" ", text)  # Otherwise NFKC turns 2½ into 21/2.
    text = _normalise_nfkc(text).translate(_PUNCTUATION_FOLDING)
    text = _NON_ASCII_DIGIT.sub(lambda digit: str(int(digit[0])), text)
    text = "\n".join(" ".join(line.split()) for line in text.splitlines())
    for pattern, replacement in _MARKDOWN_SUBSTITUTIONS:
        text = pattern.sub(replacement, text)
    return _SOFT_LINE_BREAK.sub(" ", text).strip()


def strip_zero_width_joiners(text: str) -> str:
    return text.replace("\u200d", "")


def collapse_repeated_letters(word: str, repeat_count: int) -> str:
    """Shorten each run of three or more identical letters, as in "sanaaaa", to `repeat_count` letters."""
    return _REPEATED_LETTER.sub(lambda run: run[1] * repeat_count, word)


def _normalise_nfkc(text: str) -> str:
    """Apply NFKC to everything except superscript digits."""
    segments = _SUPERSCRIPT_DIGIT.split(text)
    segments[::2] = [unicodedata.normalize("NFKC", segment) for segment in segments[::2]]
    return "".join(segments)
