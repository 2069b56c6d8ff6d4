"""Verbalisation of times on the Swahili clock, which is offset by six hours: 7:00 is "saa moja" (hour one)."""

import re

from sikia.backends.text.normalisation.regex_utils import get_left_context, get_right_context, to_verbose_pattern
from sikia.backends.text.normalisation.semiotic_classes import Time
from sikia.backends.text.normalisation.verbaliser import join_words
from sikia.backends.text.swahili.numbers import verbalise_cardinal

CLOCK_OFFSET_HOURS = 6
# The keys are hours of the Western 24-hour clock.
DAY_PERIOD_BY_START_HOUR = {0: "usiku", 4: "alfajiri", 6: "asubuhi", 12: "mchana", 16: "jioni", 19: "usiku"}
# The Swahili hours that occur with each period. Sources disagree at the boundaries, so the ranges overlap.
SWAHILI_HOURS_BY_DAY_PERIOD = {
    "alfajiri": {9, 10, 11, 12}, "asubuhi": {11, 12, 1, 2, 3, 4, 5}, "asubui": {11, 12, 1, 2, 3, 4, 5},
    "mchana": {5, 6, 7, 8, 9, 10}, "adhuhuri": {6, 7, 8}, "alasiri": {8, 9, 10, 11}, "jioni": {9, 10, 11, 12, 1},
    "usiku": set(range(1, 11)),
}  # fmt: skip
QUARTER_HOUR_PHRASES = {15: "na robo", 30: "na nusu", 45: "kasorobo"}

_DAY_PERIOD = rf" (?:za |ya )?(?P<period>{'|'.join(SWAHILI_HOURS_BY_DAY_PERIOD)})\b"
_RANGE_SEPARATOR = r"(?: ?- ?| hadi | na | mpaka )(?:saa )?"
_NUMERIC_TIME = to_verbose_pattern(r"""
    (?<![0-9:.]) (?P<hour>[0-9]{1,2}) (?: [:.][0-9]{2} ){0,2}
    (?P<western_marker> h(?:[0-9]{2})? | [ ]?hrs | [ ]?[ap]\.?m\b\.? )?
""")
_TIME_EXPRESSION = f"{_NUMERIC_TIME}(?:{_DAY_PERIOD})?"

# "Saa" (hour) directly before a time, or before the start of its range.
SAA_BEFORE = re.compile(rf"\bsaa (?:{_TIME_EXPRESSION}{_RANGE_SEPARATOR})?$", re.IGNORECASE)
DAY_PERIOD_AFTER = re.compile(_DAY_PERIOD, re.IGNORECASE)
_TIME = re.compile(_TIME_EXPRESSION, re.IGNORECASE)
_RANGE_START_BEFORE = re.compile(f"{_TIME_EXPRESSION}{_RANGE_SEPARATOR}$", re.IGNORECASE)
_RANGE_END_AFTER = re.compile(_RANGE_SEPARATOR + _TIME_EXPRESSION, re.IGNORECASE)


def is_on_swahili_clock(match: re.Match[str]) -> bool:
    """Return whether the matched time is written on the Swahili clock, and so needs no conversion.

    Both ends of a range are on the same clock, so evidence from either end counts. Without evidence, digits after
    "saa" are nearly always on the Swahili clock, and converting them would be wrong by six hours.
    """
    left_context = get_left_context(match)
    remaining_text = match[0] + get_right_context(match)
    time_match = _TIME.match(remaining_text)
    if not time_match:
        return False
    other_end = _RANGE_START_BEFORE.search(left_context) or _RANGE_END_AFTER.match(remaining_text, time_match.end())
    time_matches = [time_match, other_end] if other_end else [time_match]

    for range_end in time_matches:
        if (is_swahili_clock := _classify_by_hour_and_period(range_end)) is not None:
            return is_swahili_clock
    if any(range_end["hour"].startswith("0") for range_end in time_matches):
        return False
    return bool(SAA_BEFORE.search(left_context) or any(range_end["period"] for range_end in time_matches))


def verbalise_swahili_time(time: Time, match: re.Match[str]) -> str:
    """Verbalise `time` on the Swahili clock, converting it if the context of `match` shows a Western time."""
    left_context = get_left_context(match)
    is_western = not is_on_swahili_clock(match)

    hour = time.hour + CLOCK_OFFSET_HOURS if is_western else time.hour
    if time.minute == 45:
        hour += 1  # "Kasorobo" is a quarter to the next hour.

    if time.minute:
        minutes = QUARTER_HOUR_PHRASES.get(time.minute) or f"na dakika {verbalise_cardinal(time.minute)}"
    elif is_western and SAA_BEFORE.search(left_context):
        minutes = ""  # In running text, a Western :00 is only notation, and does not mean "exactly".
    else:
        minutes = "kamili"

    # An early hour such as 2:30, with no am or pm, is ambiguous and gets no day period.
    is_period_known = is_western and (time.is_24_hour or time.hour >= 7)
    needs_period = is_period_known and not DAY_PERIOD_AFTER.match(get_right_context(match))
    return join_words(
        "" if left_context.lower().endswith("saa ") else "saa",
        verbalise_cardinal(hour % 12 or 12),
        minutes,
        f"na sekunde {verbalise_cardinal(time.second)}" if time.second else "",
        _get_day_period(time.hour) if needs_period else "",
    )


def _classify_by_hour_and_period(time_match: re.Match[str]) -> bool | None:
    """Return True for the Swahili clock, False for the Western clock, and None if the time fits both or neither."""
    hour = int(time_match["hour"])
    if time_match["western_marker"] or not 1 <= hour <= 12:
        return False
    period_hours = SWAHILI_HOURS_BY_DAY_PERIOD.get((time_match["period"] or "").lower(), set())
    fits_swahili_clock = hour in period_hours
    fits_western_clock = ((hour + CLOCK_OFFSET_HOURS) % 12 or 12) in period_hours
    return None if fits_swahili_clock == fits_western_clock else fits_swahili_clock


def _get_day_period(western_hour: int) -> str:
    start_hour = max(start_hour for start_hour in DAY_PERIOD_BY_START_HOUR if start_hour <= western_hour % 24)
    return DAY_PERIOD_BY_START_HOUR[start_hour]
