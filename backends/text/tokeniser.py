"""Single-pass tokeniser that classifies each span of a text, verbalises it and applies G2P."""

import re
import unicodedata
from collections.abc import Iterator

from sikia.backends.text.cleaners import clean_text
from sikia.backends.text.english.g2p import phonemise_english_word
from sikia.backends.text.lexicon import MAX_HEADWORD_CHARACTERS, Lexicon, to_lexicon_key
from sikia.backends.text.normalisation.regex_utils import (
    LATIN_LETTERS,
    SINHALA_CHARACTERS,
    get_left_context,
    get_right_context,
)
from sikia.backends.text.normalisation.rules import NormalisationRules
from sikia.backends.text.normalisation.verbaliser import Verbaliser
from sikia.backends.text.sinhala.g2p import phonemise_sinhala_word
from sikia.backends.text.types import PAUSE_PUNCTUATION, Pause, SpeechUnit, Token, Word

MAX_WORD_CHARACTERS = 60
PAUSE_BY_CHARACTER = (
    {character: character for character in PAUSE_PUNCTUATION} | {"\n": "."} | dict.fromkeys("()[]|", ",")
)

_LATIN_WORD = f"[{LATIN_LETTERS}](?:[{LATIN_LETTERS}]|'(?=[{LATIN_LETTERS}])){{0,{MAX_WORD_CHARACTERS}}}"
_SINHALA_WORD = f"[{SINHALA_CHARACTERS}]{{1,{MAX_WORD_CHARACTERS}}}"
_WORD = re.compile(f"{_LATIN_WORD}|{_SINHALA_WORD}")
# A lexicon entry must end where one of these segments ends.
_SEGMENT = re.compile(f"{_WORD.pattern}|[0-9]+|[^ ]")
_VERBALISED_SEGMENT = re.compile(f"[{{}},]|{_WORD.pattern}")
# Fast path: most of a text is words at which no normalisation rule can match.
_STANDARD_WORD = re.compile(
    rf"""
    (?: [a-z']{{4,30}} | [{SINHALA_CHARACTERS}]{{3,30}} )
    (?= [ ] [a-z{SINHALA_CHARACTERS}]{{3,33}} [ ] [^0-9] )    # followed by another word, and then no digit
    """,
    re.VERBOSE,
)
_INITIAL = re.compile(
    r"""
      [A-Z]\. (?= [ ]?[A-Z] )                        # the J. of J. Smith
    | (?<=[A-Za-z]\.) [A-Z]\. (?= [ ][^A-Z] | , )    # the S. of U.S., unless that ends the sentence
    """,
    re.VERBOSE,
)
_ALL_CAPS_WORD_BEFORE = re.compile(r"[A-Z]{2}[,!]? $")
_ALL_CAPS_WORD_AFTER = re.compile(r"[,!]? [A-Z]{2,}\b")


class Tokeniser:
    """Converts cleaned text to tokens with the rules of one `Verbaliser`."""

    def __init__(self, verbaliser: Verbaliser) -> None:
        self.verbaliser = verbaliser
        self.rules = verbaliser.build_rules() + NormalisationRules(verbaliser).build_rules()

    def tokenise_text(self, text: str, lexicon: Lexicon) -> Iterator[Token]:
        """Yield tokens that cover every character of `text` except spaces.

        At each offset the first match wins: a lexicon entry, a normalisation rule, a word, then punctuation.
        """
        offset = 0
        while offset < len(text):
            if text[offset] == " ":
                offset += 1
                continue
            token = (
                self._match_lexicon_entry(text, offset, lexicon)
                or self._match_rule(text, offset, lexicon)
                or self._match_word(text, offset)
                or _match_punctuation(text, offset)
                or _match_unsupported_span(text, offset)
            )
            offset += len(token.raw_text)
            yield token

    def _match_lexicon_entry(self, text: str, offset: int, lexicon: Lexicon) -> Token | None:
        """Match the longest headword that starts at `offset` and ends at a segment boundary."""
        if not lexicon:
            return None
        segments = _SEGMENT.finditer(text, offset, offset + MAX_HEADWORD_CHARACTERS + 1)
        for end in reversed([segment.end() for segment in segments]):
            entry = lexicon.get(to_lexicon_key(text[offset:end]))
            if entry and (units := self._phonemise_lexicon_entry(entry)):
                return Token(text[offset:end], "your lexicon", units)
        return None

    def _phonemise_lexicon_entry(self, entry: str | Word) -> tuple[SpeechUnit, ...]:
        """Return no units for a respelling that this language cannot pronounce, so that the entry is ignored."""
        if isinstance(entry, Word):
            return (entry,)
        tokens = list(self.tokenise_text(clean_text(entry), {}))
        if not any(token.words for token in tokens) or any(token.semiotic_class == "unread" for token in tokens):
            return ()
        return tuple(unit for token in tokens for unit in token.units)

    def _match_rule(self, text: str, offset: int, lexicon: Lexicon) -> Token | None:
        """Apply the first rule that matches at `offset` and returns a verbalisation."""
        if self._is_standard_word(text, offset):
            return None
        for rule in self.rules:
            if (match := rule.pattern.match(text, offset)) and (verbalised := rule.verbalise(match)) is not None:
                end = match.end()
                suffix_match = self.verbaliser.number_suffix_pattern.match(text, end)
                if suffix_match and re.search("[0-9]", match[0]):
                    verbalised = self.verbaliser.inflect_number(verbalised, suffix_match)
                    end = suffix_match.end()
                return Token(text[offset:end], rule.semiotic_class, self._phonemise_verbalised(verbalised, lexicon))
        return None

    def _is_standard_word(self, text: str, offset: int) -> bool:
        match = _STANDARD_WORD.match(text, offset)
        return (
            match is not None
            and match[0] not in self.verbaliser.chat_abbreviations
            and match[0] not in self.verbaliser.abbreviations
        )

    def _phonemise_verbalised(self, verbalised: str, lexicon: Lexicon) -> tuple[SpeechUnit, ...]:
        """Apply G2P to a verbaliser's output, in which a comma is a pause and braces enclose English words."""
        units: list[SpeechUnit] = []
        is_english = False
        for segment in _VERBALISED_SEGMENT.findall(verbalised):
            if segment in "{}":
                is_english = segment == "{"
            elif segment == ",":
                units.append(Pause(segment))
            elif isinstance(entry := lexicon.get(to_lexicon_key(segment)), Word):
                units.append(entry)
            elif is_english:
                units += phonemise_english_word(segment)
            else:
                units += self._phonemise_word(segment)
        return tuple(units)

    def _match_word(self, text: str, offset: int) -> Token | None:
        if initial := _INITIAL.match(text, offset):
            return Token(initial[0], "initial", tuple(phonemise_english_word(initial[0][0])))
        if not (match := _WORD.match(text, offset)):
            return None
        words = self._phonemise_word(match[0], _is_in_all_caps_text(match))
        return Token(match[0], "word" if words else "unread", tuple(words))

    def _phonemise_word(self, raw_word: str, is_all_caps_text: bool = False) -> list[Word]:
        if re.match(f"[{SINHALA_CHARACTERS}]", raw_word):
            word = phonemise_sinhala_word(raw_word)
            return [word] if self.verbaliser.lang == "si" and word.phones else []
        return self.verbaliser.phonemise_word(raw_word, is_all_caps_text)


def _is_in_all_caps_text(word_match: re.Match[str]) -> bool:
    """Return whether the word and a neighbour are both upper case, which suggests emphasis and not an acronym."""
    return word_match[0].isupper() and bool(
        _ALL_CAPS_WORD_BEFORE.search(get_left_context(word_match))
        or _ALL_CAPS_WORD_AFTER.match(get_right_context(word_match))
    )


def _match_punctuation(text: str, offset: int) -> Token | None:
    """Match one punctuation character, which is either a pause or silent."""
    character = text[offset]
    if character == "-":
        is_hyphen = text[offset - 1 : offset].strip() and text[offset + 1 : offset + 2].strip("- ")
        return Token(character, "punctuation", () if is_hyphen else (Pause(","),))
    if character == "/" and text[offset - 1 : offset + 2] == " / ":
        return Token(character, "punctuation", (Pause(","),))
    if character in PAUSE_BY_CHARACTER:
        return Token(character, "punctuation", (Pause(PAUSE_BY_CHARACTER[character]),))
    if _is_silent_punctuation(character):
        return Token(character, "punctuation", ())
    return None


def _match_unsupported_span(text: str, offset: int) -> Token:
    """Match the character at `offset` and the non-ASCII characters after it that also have no pronunciation."""
    end = offset + 1
    while end < len(text):
        if text[end].isascii() or _is_silent_punctuation(text[end]) or _WORD.match(text, end, end + 1):
            break
        end += 1
    return Token(text[offset:end], "unread", ())


def _is_silent_punctuation(character: str) -> bool:
    return character in "<>" or (unicodedata.category(character)[0] == "P" and character not in "*#§¶†")
