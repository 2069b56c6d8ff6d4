"""Word, character and phone error rates (WER, CER, PER), computed after text normalisation and G2P."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise

from rapidfuzz.distance import Levenshtein

from sikia.backends.errors import InputError
from sikia.backends.text.cleaners import strip_zero_width_joiners
from sikia.backends.text.english.g2p import strip_diacritics
from sikia.backends.text.frontend import phonemise_text
from sikia.backends.text.lexicon import Lexicon
from sikia.backends.text.types import STRESS_MARKS, Word

# Each broad phone class, and the IPA symbols that merge into it when speech is transcribed in Swahili orthography.
# Length and retroflexion are lost.
_BROAD_PHONE_CLASSES = {
    "t": "ʈθ", "d": "ɖð", "a": "əæʌɑɝɚ", "e": "ɛ", "o": "ɔ", "i": "ɪj", "u": "ʊ", "w": "v", "s": "ʃzʒ", "n": "ŋɲⁿᵑ",
    "r": "ɹ", "g": "ɣ", "h": "x", "m": "ᵐ", "j": "ɟ", "": "ː",
}  # fmt: skip
_BROAD_PHONE_TRANSLATION = str.maketrans(
    {symbol: broad_class for broad_class, symbols in _BROAD_PHONE_CLASSES.items() for symbol in symbols}
)
# Per-character weight of each Levenshtein operation when searching for the longest deleted span.
_DELETION_SPAN_WEIGHTS = {"delete": 1.0, "insert": -1.0, "equal": -0.35, "replace": -0.1}


@dataclass(frozen=True)
class PhoneConfusion:
    """A substitution in the phone alignment."""

    reference_phone: str
    hypothesis_phone: str


@dataclass(frozen=True)
class ErrorRates:
    """The errors of a hypothesis against its reference text."""

    word_error_rate: float | None
    """None when only broad phone classes were compared."""
    character_error_rate: float
    phone_error_rate: float
    longest_deletion: float = 0.0
    """The approximate length, in characters, of the longest reference span that the hypothesis omits."""
    longest_insertion: float = 0.0
    """The approximate length, in characters, of the longest hypothesis span that is not in the reference."""
    confusions: tuple[PhoneConfusion, ...] = ()


@dataclass(frozen=True)
class ErrorRateScorer:
    """Scores transcripts in the language `lang`."""

    lang: str
    lexicon: Lexicon = field(default_factory=dict)
    use_broad_phones: bool = False
    """Compare only broad phone classes, for Sinhala speech that was transcribed in Swahili orthography."""
    ignore_spaces: bool = False
    """Ignore word boundaries in the WER too. ASR often gets the characters right and the segmentation wrong."""

    def get_words(self, text: str) -> list[Word]:
        """Return the normalised, phonemised words of `text`, or none if it is empty or in an unsupported script."""
        try:
            units = phonemise_text(text, self.lang, self.lexicon).units
        except InputError:
            return []
        return [unit for unit in units if isinstance(unit, Word)]

    def compute_error_rates(self, reference: str, hypothesis: str) -> ErrorRates:
        """Score `hypothesis` against `reference`. CER and PER ignore spaces and lexical stress."""
        reference_words = self.get_words(reference)
        if self.use_broad_phones:
            reference_classes = _to_broad_phone_classes(reference_words)
            hypothesis_classes = _to_broad_phone_classes(ErrorRateScorer("sw").get_words(hypothesis))
            return _build_error_rates(
                word_error_rate=None,
                reference_characters=reference_classes,
                hypothesis_characters=hypothesis_classes,
                reference_phones=reference_classes,
                hypothesis_phones=hypothesis_classes,
            )

        hypothesis_words = self.get_words(hypothesis)
        reference_tokens = [_normalise_spelling(word) for word in reference_words]
        hypothesis_tokens = [_normalise_spelling(word) for word in hypothesis_words]
        word_error_rate = compute_error_rate(reference_tokens, hypothesis_tokens)
        if self.ignore_spaces:
            resegmented_tokens = _resegment_hypothesis(reference_tokens, hypothesis_tokens)
            word_error_rate = min(word_error_rate, compute_error_rate(reference_tokens, resegmented_tokens))
        return _build_error_rates(
            word_error_rate=word_error_rate,
            reference_characters="".join(reference_tokens),
            hypothesis_characters="".join(hypothesis_tokens),
            reference_phones=_get_unstressed_phones(reference_words),
            hypothesis_phones=_get_unstressed_phones(hypothesis_words),
        )


def compute_error_rate(reference: Sequence[str], hypothesis: Sequence[str]) -> float:
    """Return the Levenshtein distance divided by the length of `reference`."""
    return Levenshtein.distance(reference, hypothesis) / max(1, len(reference))


def _resegment_hypothesis(reference_tokens: Sequence[str], hypothesis_tokens: Sequence[str]) -> list[str]:
    """Split the hypothesis at the reference's word boundaries wherever the characters of the two match."""
    characters = "".join(hypothesis_tokens)
    reference_boundaries = set(accumulate(map(len, reference_tokens)))
    boundaries = set(accumulate(map(len, hypothesis_tokens)))
    for block in Levenshtein.opcodes("".join(reference_tokens), characters):
        if block.tag == "equal":
            boundaries -= set(range(block.dest_start + 1, block.dest_end))
            shift = block.dest_start - block.src_start
            boundaries |= {index + shift for index in reference_boundaries if block.src_start < index < block.src_end}
    return [characters[start:end] for start, end in pairwise(sorted({0, *boundaries}))]


def _build_error_rates(
    *,
    word_error_rate: float | None,
    reference_characters: str,
    hypothesis_characters: str,
    reference_phones: Sequence[str],
    hypothesis_phones: Sequence[str],
) -> ErrorRates:
    confusions = tuple(
        PhoneConfusion(reference_phones[edit.src_pos], hypothesis_phones[edit.dest_pos])
        for edit in Levenshtein.editops(reference_phones, hypothesis_phones)
        if edit.tag == "replace"
    )
    return ErrorRates(
        word_error_rate=word_error_rate,
        character_error_rate=compute_error_rate(reference_characters, hypothesis_characters),
        phone_error_rate=compute_error_rate(reference_phones, hypothesis_phones),
        longest_deletion=_measure_longest_deletion(reference_characters, hypothesis_characters),
        longest_insertion=_measure_longest_deletion(hypothesis_characters, reference_characters),
        confusions=confusions,
    )


def _get_unstressed_phones(words: list[Word]) -> list[str]:
    return [phone.lstrip(STRESS_MARKS) for word in words for phone in word.phones]


def _to_broad_phone_classes(words: list[Word]) -> str:
    """Return one character per phone, naming its broad class, with geminates collapsed."""
    ipa = "".join(_get_unstressed_phones(words)).replace("tʃ", "c").replace("dʒ", "ɟ")
    return re.sub(r"(.)\1+", r"\1", ipa.translate(_BROAD_PHONE_TRANSLATION))


def _normalise_spelling(word: Word) -> str:
    """Remove inaudible spelling variation: case, diacritics, apostrophes and zero-width joiners."""
    if word.lang == "si":
        return strip_zero_width_joiners(word.text)
    return strip_diacritics(word.text).lower().replace("'", "")


def _measure_longest_deletion(source: str, target: str) -> float:
    """Estimate the length of the longest span of `source` that `target` omits.

    Chance matches split a deleted span into several deletions, so this takes the maximum-sum run of weighted edit
    operations (Kadane's algorithm).
    """
    best_score = 0.0
    run_score = 0.0
    for block in Levenshtein.opcodes(source, target):
        length = max(block.src_end - block.src_start, block.dest_end - block.dest_start)
        run_score = max(0.0, run_score + _DELETION_SPAN_WEIGHTS[block.tag] * length)
        best_score = max(best_score, run_score)
    return best_score
