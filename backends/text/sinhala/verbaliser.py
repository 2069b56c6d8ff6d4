"""Sinhala verbalisation of numbers, money, measures, dates, times, titles and Bible references."""

import re
from collections.abc import Sequence

from sikia.backends.text.english import data as english_data
from sikia.backends.text.english.g2p import phonemise_english_word
from sikia.backends.text.english.verbaliser import IDENTIFIER_DOT_RULE, NUMBER_ABBREVIATION
from sikia.backends.text.normalisation.patterns import ROMAN_NUMERAL, UNAMBIGUOUS_ROMAN_NUMERAL
from sikia.backends.text.normalisation.regex_utils import (
    NUMBER_END,
    SINHALA_CHARACTERS,
    WORD_END,
    build_alternation,
    get_left_context,
    get_matched_entry,
    get_right_context,
    to_verbose_pattern,
)
from sikia.backends.text.normalisation.semiotic_classes import (
    Date,
    Quantity,
    Time,
    Verse,
    parse_roman_numeral,
    parse_time,
)
from sikia.backends.text.normalisation.units import CURRENCY_BY_SYMBOL, UNIT_BY_SYMBOL
from sikia.backends.text.normalisation.verbaliser import Rule, Verbaliser, compile_rule, join_words, mark_as_english
from sikia.backends.text.sinhala import data, numbers
from sikia.backends.text.sinhala.numbers import (
    conjoin_phrases,
    to_locative,
    to_ordinal,
    verbalise_cardinal,
    verbalise_number,
)
from sikia.backends.text.types import Word

# "වන විට" means "by the time of", and is not an ordinal marker.
_ORDINAL_MARKER = (
    f"(?:වන(?![ ]?විට)|වැනි|වෙනි|වැන්න|වෙන්න)"
    f"(?:දා[{SINHALA_CHARACTERS}]{{0,6}}|[ාට]|වට|ය[{SINHALA_CHARACTERS}]{{0,6}})?{WORD_END}"
)
_MONTH_NAME = build_alternation(data.MONTHS + data.MONTH_SPELLING_VARIANTS)
_MONTH = f"(?P<month>{_MONTH_NAME})"
# Two digits are a year only if they exceed 31.
_YEAR = rf"(?P<year>[12][0-9]{{3}}|[4-9][0-9]|3[2-9]){NUMBER_END}"
_DAY = rf"(?P<day>[0-3]?[0-9]){NUMBER_END}"
_COMMON_ERA_YEAR = rf"ක්\u200d?රි\. ?ව\.? ?(?P<year>[0-9]{{3,4}})(?=[.,]?$| {_MONTH_NAME})"
_DOTTED_TIME = rf"(?P<hour>[0-9]{{1,2}})\.(?P<minute>[0-9]{{2}})(?:\.(?P<second>[0-9]{{2}}))?{NUMBER_END}"
_PERSONAL_NAME = f"[{SINHALA_CHARACTERS}]{{2,30}}"
_NUMBER_SUFFIX = to_verbose_pattern(rf"""
    [ -]?
    (?: (?P<ordinal>{_ORDINAL_MARKER})
      | (?P<classifier> (?:දෙන[ාෙ]|හැවිරිදි|වියැති|වතාව|වරක|පාරක|සැරය|ගුණය)    # persons, years old, times
                       [{SINHALA_CHARACTERS}]{{0,8}} )
      | (?P<day> දා (?:ට|ත්)? ) {WORD_END}
      | (?P<postposition>දී|සිට|ඉඳන්|ඉඳලා) {WORD_END}
      | (?P<case>{build_alternation(data.CASE_SUFFIXES)}) {WORD_END} )
  | (?P<attached> [කට] [{SINHALA_CHARACTERS}]{{0,8}} ) {WORD_END}    # a longer case suffix, written without a space
""")
_DAY_PERIOD_BEFORE = re.compile(rf"(?:{build_alternation(data.DAY_PERIODS)}|පෙ?\. ?ව\.?) ?(?:[0-9.:]{{1,5}} ?- ?)?$")
_MEASURE_NOUNS = [*data.UNIT_NAMES.values(), *data.SCALE_BY_WORD, "ලකුණු", "දර්ශකය"]  # runs, index
_UNIT_BEFORE = re.compile(rf"{build_alternation(_MEASURE_NOUNS)} (?:[0-9.]+ සිට )?$")
# "At", "from" or "until".
_TIME_POSTPOSITION_AFTER = re.compile(rf" ?ට(?:යි|ත්|ම)?{WORD_END}| (?:සිට|ඉඳන්|දක්වා|වෙද්දි|වෙනකම්|වන විට|වන තෙක්){WORD_END}")
_ANIMATE_NOUN_AND_NUMBER = re.compile(rf"(?<!\S){data.ANIMATE_PLURAL_PATTERN} [0-9]{{1,2}}$")
_CRICKET_SCORE = rf"ලකුණු (?P<runs>[1-9][0-9]{{1,2}})/(?P<wickets>[0-9]){NUMBER_END}"
# A unit, a month, "year", "persons" or "in".
_AMOUNT_CUE_AFTER = re.compile(
    rf" ?(?:{build_alternation(UNIT_BY_SYMBOL)}(?![A-Za-z])|{_MONTH_NAME}|වසර|වර්ෂ|දෙන|දී{WORD_END})"
)
_UNIT_ABBREVIATION = rf"(?P<unit>{build_alternation(data.UNIT_ABBREVIATIONS)})(?P<dot>\.?)(?= ?[0-9])"
_TITLE_BEFORE_NAME = rf"(?P<title>{build_alternation(data.TITLES_BEFORE_NAME)})(?:\. ?| )(?={_PERSONAL_NAME})"
_TITLE_AFTER_NAME = rf"(?P<title>{build_alternation(data.TITLES_AFTER_NAME)})(?:\. ?| )(?P<name>{_PERSONAL_NAME})"
_INITIAL = rf"(?P<letter>{build_alternation(data.LETTER_NAMES)})\.(?= ?[{SINHALA_CHARACTERS}])"
_ROMAN_ORDINAL = rf"(?P<numeral>{ROMAN_NUMERAL}) ?(?P<marker>{_ORDINAL_MARKER})"
_DIGIT_GROUP_SEPARATOR = f"{numbers.CONJUNCTIVE_SUFFIX}, "


class SinhalaVerbaliser(Verbaliser):
    """Verbalises in Sinhala. Latin-script words are English, since romanised Sinhala is transliterated beforehand."""

    lang = "si"
    unit_names = data.UNIT_NAMES
    symbol_names = data.SYMBOL_NAMES
    url_symbol_names = english_data.URL_SYMBOL_NAMES
    keypad_symbol_names = data.KEYPAD_SYMBOL_NAMES
    abbreviations = data.ABBREVIATIONS | {
        abbreviation: mark_as_english(expansion) for abbreviation, expansion in english_data.ABBREVIATIONS.items()
    }
    bible_books = data.BIBLE_BOOKS
    range_word = "සිට"
    ratio_word = "අනු"
    minus_word = numbers.MINUS_WORD
    scale_by_word = data.SCALE_BY_WORD
    currency_by_symbol = data.CURRENCY_BY_SYMBOL
    code_left_cue_pattern = f"{data.CODE_LEFT_CUE_PATTERN}|{english_data.CODE_LEFT_CUE_PATTERN}"
    code_right_cue_pattern = f"(?:{data.CODE_RIGHT_CUE_PATTERN})"
    number_suffix_pattern = re.compile(_NUMBER_SUFFIX)

    def build_rules(self) -> list[Rule]:
        return [
            IDENTIFIER_DOT_RULE,
            compile_rule("date", rf"{_YEAR}(?: ක්)? {_MONTH}{WORD_END}", _verbalise_year_month),
            compile_rule("date", rf"{_MONTH} {_DAY}(?:, | (?=[0-9]{{4}})){_YEAR}", _verbalise_month_day_year),
            compile_rule("date", rf"{_DAY} {_MONTH},? (?=[0-9]{{4}}){_YEAR}", _verbalise_month_day_year),
            compile_rule("date", _COMMON_ERA_YEAR, _verbalise_common_era_year),
            compile_rule("time", _DOTTED_TIME, self._verbalise_dotted_time),
            compile_rule("score", _CRICKET_SCORE, _verbalise_cricket_score),
            compile_rule("abbreviation", _UNIT_ABBREVIATION, _expand_unit_abbreviation),
            compile_rule("title", _TITLE_BEFORE_NAME, lambda match: data.TITLES_BEFORE_NAME[match["title"]]),
            compile_rule("title", _TITLE_AFTER_NAME, _verbalise_title_after_name),
            compile_rule("initial", _INITIAL, _verbalise_initial),
            compile_rule("number", _ROMAN_ORDINAL, _verbalise_roman_ordinal),
            compile_rule("number", rf"{UNAMBIGUOUS_ROMAN_NUMERAL}(?![A-Za-z0-9])", _verbalise_roman_cardinal),
            compile_rule("symbol", NUMBER_ABBREVIATION, lambda _: "අංක"),
        ]

    def phonemise_word(self, raw_word: str, is_all_caps_text: bool) -> list[Word]:
        return phonemise_english_word(raw_word, is_all_caps_text)

    def is_number_in_english_name(self, name: str, match: re.Match[str]) -> bool:
        if get_left_context(match).endswith("-"):
            return True
        right_context = get_right_context(match)
        has_suffix = self.number_suffix_pattern.match(match.string, match.end())
        is_after_unit = name in CURRENCY_BY_SYMBOL or name in UNIT_BY_SYMBOL
        starts_range = re.match("-[0-9]", right_context)
        return not (has_suffix or _AMOUNT_CUE_AFTER.match(right_context) or is_after_unit or starts_range)

    def is_amount(self, match: re.Match[str]) -> bool:
        right_context = get_right_context(match)
        suffix_match = self.number_suffix_pattern.match(right_context)
        # The dative ට and the predicative යි also follow codes, as in "call 1919".
        has_amount_suffix = suffix_match and not suffix_match[0].strip().startswith(("ට", "යි"))
        return bool(
            has_amount_suffix or _AMOUNT_CUE_AFTER.match(right_context) or _UNIT_BEFORE.search(get_left_context(match))
        )

    def verbalise_digits(self, digits: str) -> str:
        return numbers.verbalise_digits(digits)

    def verbalise_code(self, digit_groups: Sequence[str]) -> str:
        return _DIGIT_GROUP_SEPARATOR.join(map(self.verbalise_digits, digit_groups))

    def verbalise_telephone(self, digit_groups: Sequence[str], is_international: bool) -> str:
        """Verbalise the country or area code as a cardinal, and the remainder digit by digit."""
        digits = "".join(digit_groups)
        prefix_length = 0
        phrases = []
        if is_international:
            prefix_length = len(digit_groups[0]) if len(digit_groups[0]) <= 3 else 2
            phrases.append(f"ධන {verbalise_cardinal(int(digits[:prefix_length]))}")
        elif re.match("0[1-9](?!00)", digits):
            prefix_length = 3
            phrases.append(conjoin_phrases(verbalise_cardinal(0), verbalise_cardinal(int(digits[1:prefix_length]))))
        remaining_groups = re.sub(f"^(?: ?[0-9]){{{prefix_length}}}", "", " ".join(digit_groups)).split()
        phrases += map(self.verbalise_digits, remaining_groups)
        return _DIGIT_GROUP_SEPARATOR.join(phrases)

    def verbalise_quantity(self, quantity: Quantity, match: re.Match[str]) -> str:
        # Denominators come first: 5 mg/kg is "per kilogram, milligrams five".
        denominators = map(self._verbalise_per_unit, reversed(quantity.per_units))
        return join_words(*denominators, self._verbalise_amount(quantity, match))

    def verbalise_date(self, date: Date, match: re.Match[str]) -> str:
        year = _verbalise_year(date.year or 0)
        month_and_day = join_words(data.MONTHS[date.month - 1], verbalise_cardinal(date.day or 0))
        return join_words(year, month_and_day) if date.is_year_first else join_words(month_and_day, year)

    def verbalise_time(self, time: Time, match: re.Match[str]) -> str:
        meridiem = ""
        if time.is_24_hour and not _DAY_PERIOD_BEFORE.search(get_left_context(match)):
            meridiem = "පස්වරු" if time.hour >= 12 else "පෙරවරු"
        hour = verbalise_cardinal(time.hour % 12 or 12)
        minute = verbalise_cardinal(time.minute) if time.minute else ""
        second = f"තත්පර {verbalise_cardinal(time.second)}" if time.second else ""
        return join_words(meridiem, conjoin_phrases(hour, minute, second))

    def verbalise_verse(self, verse: Verse) -> str:
        return join_words(
            _verbalise_ordinal(verse.book_number) if verse.book_number else "",
            verse.book,
            f"{_verbalise_ordinal(verse.chapter)} පරිච්ඡේදය",
            f"{_verbalise_ordinal(verse.first_verse)} පදය",
            f"සිට {_verbalise_ordinal(verse.last_verse)} පදය දක්වා" if verse.last_verse else "",
        )

    def inflect_number(self, verbalised: str, suffix_match: re.Match[str]) -> str:
        # An English word or a locative form cannot be inflected, so the suffix stays a separate word.
        if verbalised[-1] in "}ේ":
            return join_words(verbalised, suffix_match[0].lstrip("-"))
        if suffix_match["ordinal"]:
            return to_ordinal(verbalised, suffix_match["ordinal"])
        if suffix_match["day"]:
            return to_ordinal(verbalised, f"වැනි{suffix_match['day']}")
        if suffix_match["classifier"]:
            return join_words(numbers.to_ordinal_stem(verbalised), suffix_match["classifier"])
        if suffix_match["postposition"]:
            return join_words(to_locative(verbalised), suffix_match["postposition"])

        case_suffix = suffix_match["case"] or suffix_match["attached"]
        if case_suffix in ("ක්", "කට", "කගේ") and _ANIMATE_NOUN_AND_NUMBER.search(get_left_context(suffix_match)):
            return numbers.to_animate_form(verbalised, case_suffix)
        if case_suffix.startswith("ක"):  # indefinite
            return numbers.to_counting_form(verbalised) + case_suffix
        if case_suffix.startswith("න"):  # instrumental
            return verbalised + "ෙ" + case_suffix
        return verbalised + case_suffix

    def _verbalise_dotted_time(self, match: re.Match[str]) -> str | None:
        """Verbalise 8.15 as a time if the context rules out a decimal."""
        time = parse_time(match["hour"], match["minute"], match["second"])
        if not time:
            return None
        left_context = get_left_context(match)
        is_scheduled_time = (
            time.hour > 0
            and time.minute % 5 == 0
            and _TIME_POSTPOSITION_AFTER.match(get_right_context(match))
            and not _UNIT_BEFORE.search(left_context)
        )
        if is_scheduled_time or _DAY_PERIOD_BEFORE.search(left_context):
            return self.verbalise_time(time, match)
        return None

    def _verbalise_per_unit(self, unit: str) -> str:
        if unit not in self.unit_names:
            return f"{mark_as_english(unit)} එකකට"
        return data.PER_UNIT_NAMES.get(unit) or self.unit_names[unit].removesuffix("්") + "යට"

    def _get_unit_name(self, quantity: Quantity) -> str:
        if unit_name := self.unit_names.get(quantity.currency or quantity.unit):
            return unit_name
        power, _, base_unit = quantity.unit.partition(" ")
        return join_words(self.unit_names.get(power), self.unit_names.get(base_unit))

    def _verbalise_amount(self, quantity: Quantity, match: re.Match[str]) -> str:
        """Verbalise `quantity` without its `per_units`. The unit and the scale precede the number."""
        unit_name = self._get_unit_name(quantity)
        if quantity.cents is not None:
            major = join_words(unit_name, verbalise_number(quantity.amount.drop_decimal_part()))
            if not quantity.cents:
                return major
            minor = join_words("පැන්ස" if quantity.currency == "gbp" else "ශත", verbalise_cardinal(quantity.cents))
            return conjoin_phrases(major, minor) if int(quantity.amount.integer_part) else minor

        amount = verbalise_number(quantity.amount)
        if quantity.range_end:
            range_end = verbalise_number(quantity.range_end)
            if quantity.is_sports_score:
                amount = f"{amount}, {range_end}"
            elif get_right_context(match).startswith(" අතර"):  # "between"
                amount = f"{amount}ත් {range_end}ත්"
            else:
                amount = f"{to_locative(amount)} {self.range_word} {range_end}"
        # In "ඩොලර් $5" and "සියයට 5%", the preceding word already names the unit.
        is_unit_repeated = unit_name and get_left_context(match).rstrip().endswith(unit_name.split()[-1])
        return join_words("" if is_unit_repeated else unit_name, numbers.SCALE_NAMES.get(quantity.scale), amount)


def _verbalise_ordinal(value: int) -> str:
    return to_ordinal(verbalise_cardinal(value))


def _verbalise_year(year: int) -> str:
    return to_locative(verbalise_cardinal(year))


def _verbalise_year_month(match: re.Match[str]) -> str:
    return join_words(_verbalise_year(int(match["year"])), match["month"])


def _verbalise_month_day_year(match: re.Match[str]) -> str:
    return join_words(match["month"], verbalise_cardinal(int(match["day"])), _verbalise_year(int(match["year"])))


def _verbalise_common_era_year(match: re.Match[str]) -> str:
    return join_words("ක්‍රිස්තු වර්ෂ", _verbalise_year(int(match["year"])))


def _verbalise_cricket_score(match: re.Match[str]) -> str:
    """Verbalise 90/3 as "for three wickets, ninety runs"."""
    wicket_count = int(match["wickets"])
    irregular_phrases = {0: "කඩුල්ලක් නොදැවී", 1: "එක් කඩුල්ලකට"}
    wickets = irregular_phrases.get(wicket_count) or f"කඩුලු {verbalise_cardinal(wicket_count)}කට"
    return f"{wickets} ලකුණු {verbalise_cardinal(int(match['runs']))}"


def _expand_unit_abbreviation(match: re.Match[str]) -> str | None:
    is_ordinary_word = match["unit"] in ("මී", "ලී", "තත්") and not match["dot"]
    return None if is_ordinary_word else get_matched_entry(data.UNIT_ABBREVIATIONS, match["unit"])


def _verbalise_title_after_name(match: re.Match[str]) -> str:
    return join_words(match["name"], data.TITLES_AFTER_NAME[match["title"]])


def _verbalise_initial(match: re.Match[str]) -> str | None:
    """Drop the dot of an initial, which would otherwise end the sentence."""
    # වී (V) is also a sentence-final verb, so it is an initial only next to another initial or a name.
    follows_initial = get_left_context(match).rstrip().endswith(".")
    is_attached_to_next_word = not get_right_context(match).startswith(" ")
    return match["letter"] if match["letter"] != "වී" or follows_initial or is_attached_to_next_word else None


def _verbalise_roman_cardinal(match: re.Match[str]) -> str:
    return verbalise_cardinal(parse_roman_numeral(match[0]))


def _verbalise_roman_ordinal(match: re.Match[str]) -> str:
    return to_ordinal(verbalise_cardinal(parse_roman_numeral(match["numeral"])), match["marker"])
