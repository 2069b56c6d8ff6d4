"""Noun-class agreement of Swahili numerals: finds the counted noun and its class. The word lists are model-written."""

import re

from sikia.backends.text.normalisation.regex_utils import build_alternation, to_verbose_pattern

# Nouns for people and animals take wa- concord, regardless of their own prefix.
ANIMATE_NOUNS = frozenset(
    """abiria askari polisi raia ndugu kaka dada mama baba rafiki marafiki jamaa binti mabinti malaika vijana
    viongozi vipofu viziwi vibarua vifaranga viumbe madaktari mawaziri majaji mawakili madereva maafisa
    maofisa mashahidi makuhani manabii maadui mashabiki majeruhi mahujaji mafundi marais magavana maseneta
    mapacha mashujaa majambazi magaidi mabalozi makamanda majemadari masuria mitume manusura mafahali madume
    mabeberu majike ng'ombe kondoo mbuzi punda ngamia farasi nyumbu kuku mbwa paka samaki simba tembo
    nguruwe ndama njiwa wana walimu walinzi walevi walowezi walawi watalii wataalamu wataalam watawala
    watazamaji wakazi wakaazi wakalimani wakaguzi wakamuaji""".split()
)
# Words whose first syllable resembles a plural prefix, but is not one.
NON_PLURAL_WORDS = frozenset(
    """wakati wastani waziri wazo wazi wali wavu wako wake wao wangu wetu wenu wala wapi waraka wajibu milioni
    mita milimita mililita miligramu mia mimi mila misa mithali mika misri video vita vile vizuri vipi mara
    maili machi mashine mada mali maana mahali mahakama makala marekani majira maadamu mapema mathayo marko
    malaki matendo""".split()
)
# Words that may occur between a noun and its numeral.
_QUALIFIERS = (
    "zaidi ya", "chini ya", "kati ya", "kila", "karibu", "takriban", "takribani", "angalau", "kama", "hadi", "wapatao",
    "ipatayo", "yapatayo", "vipatavyo", "wengine", "mingine", "mengine", "vingine", "wapya", "mipya", "mapya", "vipya",
    "hao", "hawa", "wote", "yote", "wa kiume", "wa kike", "dume", "waume",
)  # fmt: skip
_INTERVENING_PHRASE = to_verbose_pattern(rf"""
    {build_alternation(_QUALIFIERS)}
  | (?:w|y|z|vy) (?:ake|ao|etu|angu)                # a possessive
  | (?:wa|ya|vya|na) [ ] [A-Z][A-Za-z-]{{1,20}}     # "of" a name
  | [0-9,]{{1,9}} [ ] (?:hadi|au|na|mpaka)          # the first number of a range
  | (?:[0-9,]{{1,9}}|mmoja|kimoja) (?= [ ]kati[ ]ya )  # one in five
  | ni | (?:wa|vi|ya|i) (?:likuwa|mefikia|tafikia)  # "are", "were" or "have reached"
""")
_HEAD_NOUN_BEFORE = re.compile(rf"(?<![\w'])([A-Za-z']+)(?: {_INTERVENING_PHRASE}){{0,4}} $")
# A subject prefix followed by a tense marker. The copula is excluded, since "walikuwa 25" (they were 25) agrees.
_CONJUGATED_VERB = re.compile(r"(?:wa|vi)(?:li|me|ta|ka|ki|nao|navyo|si)(?!kuwa$)[a-z]{3,}")
# Words whose concord reveals the class without a noun: "all", "others", and relative verbs such as "those who died".
# Each group is named after its plural prefix.
_CONCORD_BEFORE = re.compile(
    r"""\b
    (?: (?P<wa> wote | wengine | wapatao | wa (?:li|na|si|taka) o [a-z]{3,} [ ] (?:ni|walikuwa|wamefikia) )
      | (?P<vi> vyote | vingine | vipatavyo | vi (?:li|na|si|taka) vyo [a-z]{3,} [ ] (?:ni|vilikuwa|vimefikia) ) )
    (?: [ ]ni )? [ ]$
    """,
    re.VERBOSE,
)
_ONE_IN_BEFORE = re.compile(" (?:1|mmoja|kimoja) kati ya (?:kila )?$")
# A number after these words and a linker is a cardinal, as in "zaidi ya 2" (more than 2).
_NON_ORDINAL_HEADS = frozenset(
    "zaidi chini juu kati jumla baada kabla idadi wastani umri thamani badala mbele nje ndani alama".split()
)
_SINGULAR_PREFIX = re.compile("m[^aeiob]|ki(?!lo|sha)")
_PLURAL_NOUN = re.compile(r"(?P<prefix>wa|mi|ma|vi|vy|we(?=nyeji|zi$))[a-z']*[aeiou]$")
_PREFIX_BY_ALLOMORPH = {"vy": "vi", "we": "wa"}


def infer_noun_class(left_context: str, is_singular: bool) -> str:
    """Infer the noun class that a numeral after `left_context` agrees with.

    Return its plural prefix ("wa", "mi", "ma" or "vi"), or "" for the uninflected numeral. `is_singular` means that
    the numeral is 1, so that the noun has a singular prefix.
    """
    if concord_match := _CONCORD_BEFORE.search(left_context.lower()):
        return "wa" if concord_match["wa"] else "vi"

    noun_match = _HEAD_NOUN_BEFORE.search(left_context.lower() if left_context.isupper() else left_context)
    if not noun_match:
        return ""
    noun = noun_match[1].lower()
    # A capitalised word inside a sentence is a proper name, unless it is a demonym such as Wakenya.
    is_inside_sentence = re.search("[a-z,] $", left_context[: noun_match.start()])
    if noun_match[1].istitle() and is_inside_sentence and not noun.startswith("wa"):
        return ""
    if noun in ANIMATE_NOUNS:
        return "wa"
    if noun in NON_PLURAL_WORDS or len(noun) < 3 or _CONJUGATED_VERB.fullmatch(noun):
        return ""
    if (is_singular or _ONE_IN_BEFORE.search(left_context)) and _SINGULAR_PREFIX.match(noun):
        return "vi" if noun.startswith("ki") else "wa"
    if len(noun) > 3 and (plural_match := _PLURAL_NOUN.match(noun)):
        return _PREFIX_BY_ALLOMORPH.get(plural_match["prefix"], plural_match["prefix"])
    return ""


def is_ordinal_context(left_context: str) -> bool:
    """Return whether `left_context` ends in a noun and its associative linker, as "mwezi wa" does."""
    match = re.search(r"(?P<head>[a-z']+) (?:wa|ya|cha|la) $", left_context.lower())
    return match is not None and match["head"] not in _NON_ORDINAL_HEADS
