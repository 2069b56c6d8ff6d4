"""Disambiguation of English heteronyms, such as "live" and "record", by the adjacent words.

The word lists are model-written.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from sikia.backends.text.english.arpabet import has_stress_digit, to_ipa
from sikia.backends.text.english.cmudict import Pronunciation, get_cmudict_pronunciations
from sikia.backends.text.types import Token

# The ARPAbet of the verb, then of the noun or adjective.
VERB_AND_NOUN_PHONES = {
    "live": ("L IH1 V", "L AY1 V"), "lives": ("L IH1 V Z", "L AY1 V Z"), "close": ("K L OW1 Z", "K L OW1 S"),
    "use": ("Y UW1 Z", "Y UW1 S"), "wind": ("W AY1 N D", "W IH1 N D"), "tear": ("T EH1 R", "T IH1 R"),
    "bow": ("B AW1", "B OW1"), "house": ("HH AW1 Z", "HH AW1 S"),
    "excuse": ("IH0 K S K Y UW1 Z", "IH0 K S K Y UW1 S"), "abuse": ("AH0 B Y UW1 Z", "AH0 B Y UW1 S"),
    "separate": ("S EH1 P ER0 EY2 T", "S EH1 P ER0 IH0 T"), "estimate": ("EH1 S T AH0 M EY2 T", "EH1 S T AH0 M AH0 T"),
    "graduate": ("G R AE1 JH AH0 W EY2 T", "G R AE1 JH AH0 W AH0 T"), "refuse": ("R AH0 F Y UW1 Z", "R EH1 F Y UW2 S"),
}  # fmt: skip
# The noun has initial stress and the verb has later stress. CMUdict lists both variants.
STRESS_SHIFT_WORDS = frozenset(
    """record present object project produce permit conduct conflict content contest contract contrast convert convict
    decrease desert digest export extract import increase insert insult perfect progress protest rebel refund reject
    subject survey suspect transfer transport update upgrade upset address compound discount console""".split()
)
# Verbs unless the context indicates otherwise. The other heteronyms default to the noun.
DEFAULT_VERBS = frozenset("live close use excuse refuse produce convert reject insert conduct".split())
VERB_LEFT_CUES = frozenset(
    """i you we they he she who to please will would can could shall should may might must do does did don't doesn't
    didn't won't can't cannot let's i'll we'll you'll they'll never always often not people""".split()
)
NOUN_LEFT_CUES = frozenset(
    """a an the this that these those my your his her its our their no any some every each of in for with on at by from
    is are was were be it's very so too new good many world go goes went""".split()
)
# Words that begin a direct object.
VERB_RIGHT_CUES = frozenset("a an the this my your his her our their it me him them us".split())
# After these words, "read" is the past tense or the past participle.
PAST_TENSE_LEFT_CUES = frozenset("have has had i've we've you've they've was were been is be he she already".split())


def disambiguate_heteronyms(tokens: Iterable[Token]) -> Iterator[Token]:
    """Yield `tokens`, with the phones of each English heteronym selected by its inferred part of speech."""
    tokens = list(tokens)
    padded_words = ["", *(token.raw_text.lower() for token in tokens), ""]
    for index, token in enumerate(tokens):
        previous_word, word, next_word = padded_words[index : index + 3]
        is_english = token.semiotic_class == "word" and [unit.lang for unit in token.words] == ["en"]
        if is_english and (phones := _select_pronunciation(previous_word, word, next_word)):
            token = replace(token, units=(replace(token.words[0], phones=to_ipa(phones)),))
        yield token


def _select_pronunciation(previous_word: str, word: str, next_word: str) -> Pronunciation | None:
    """Return None to keep the default pronunciation of `word`."""
    if word == "read":
        return ("R", "EH1", "D") if previous_word in PAST_TENSE_LEFT_CUES else None
    if not (pronunciations := _get_verb_and_noun_pronunciations(word)):
        return None
    verb_phones, noun_phones = pronunciations
    return verb_phones if _is_verb(previous_word, word, next_word) else noun_phones


def _is_verb(previous_word: str, word: str, next_word: str) -> bool:
    if previous_word in VERB_LEFT_CUES or previous_word in NOUN_LEFT_CUES:
        return previous_word in VERB_LEFT_CUES
    if next_word in VERB_RIGHT_CUES:
        return True
    if word == "live":
        # In code-switched text, "live" is usually the adjective of a broadcast.
        return next_word in ("in", "here")
    return word in DEFAULT_VERBS


def _get_verb_and_noun_pronunciations(word: str) -> tuple[Pronunciation, Pronunciation] | None:
    if word in VERB_AND_NOUN_PHONES:
        verb_phones, noun_phones = VERB_AND_NOUN_PHONES[word]
        return tuple(verb_phones.split()), tuple(noun_phones.split())
    is_stress_shift_word = word in STRESS_SHIFT_WORDS or word.removesuffix("s") in STRESS_SHIFT_WORDS
    if is_stress_shift_word and (variants := get_cmudict_pronunciations(word)):
        return max(variants, key=_get_stressed_syllable_index), min(variants, key=_get_stressed_syllable_index)
    return None


def _get_stressed_syllable_index(phones: Pronunciation) -> int:
    stress_pattern = "".join(phone[-1] for phone in phones if has_stress_digit(phone))
    return stress_pattern.find("1")
