"""Regular expressions that tag the semiotic classes. `rules.py` orders them and verbalises their matches.

Every quantifier is bounded, which keeps normalisation linear in the length of the text.
"""

from sikia.backends.text.normalisation.regex_utils import (
    ALPHANUMERIC_END,
    LATIN_LETTERS,
    NUMBER_END,
    WORD_END,
    build_alternation,
    to_verbose_pattern,
)
from sikia.backends.text.normalisation.units import (
    CURRENCY_BY_SYMBOL,
    PER_UNIT_BY_SYMBOL,
    POWER_BY_SYMBOL,
    SCALE_BY_SYMBOL,
    UNIT_BY_SYMBOL,
)
from sikia.backends.text.normalisation.verbaliser import Verbaliser

ROMAN_NUMERAL = r"(?=[IVX])X{0,3}(?:IX|IV|V?I{0,3})"
# Numerals of two letters or more, none of which is also an English word.
UNAMBIGUOUS_ROMAN_NUMERAL = f"(?=I[IV]|VI|IX|X[IV]){ROMAN_NUMERAL}"

# 1,250,000 and, with lakh grouping, 12,50,000
GROUPED_INTEGER = r"[1-9][0-9]{0,2}(?:,[0-9]{2,3}){0,4},[0-9]{3}(?![0-9])"
FRENCH_NUMBER = to_verbose_pattern(r"""
    [1-9][0-9]{0,2}
    (?: (?:[ ][0-9]{3}){1,4}          # 2 000
      | (?:\.[0-9]{3}){2,4}           # 1.000.000
      | \.[0-9]{3} (?=,[0-9]) )       # 1.500,25, since 1.500 alone is a decimal
    (?![0-9])
    (?: ,[0-9]{1,2} (?![0-9]) )?
  | (?<![0-9],)                       # not inside a list, such as 1,2,3
    (?: [0-9]{1,9},[0-9]{1,2}         # 3,5
      | 0,[0-9]{3,9} )                # 0,125
    (?![0-9] | ,[0-9])
""")
FRACTION = to_verbose_pattern(r"""
    (?: [0-9]{1,6} [ ] (?= [0-9]{1,2}/[0-9]{1,2} (?![0-9]) ) )?    # the 2 of 2 1/2
    [0-9]{1,9} / [0-9]{1,9} (?![0-9/])
""")

MERIDIEM = to_verbose_pattern(rf"""
    [ ]? (?P<meridiem>[AaPp]) \.? [ ]? [Mm] {ALPHANUMERIC_END}
    (?: \. (?= [ ][^A-Z] | [,;)] ) )?      # the final dot of a.m., unless it ends the sentence
""")
TIME_WITH_MERIDIEM = to_verbose_pattern(rf"""
    (?P<hour>[0-9]{{1,2}})
    (?: [:.] (?P<minute>[0-9]{{2}}) (?: : (?P<second>[0-9]{{2}}) )? )?
    {MERIDIEM}
""")
TIME = to_verbose_pattern(rf"""
    (?P<hour>[0-9]{{1,2}}) : (?P<minute>[0-9]{{2}}) (?: : (?P<second>[0-9]{{2}}) )? {NUMBER_END}
    (?: [ ]?hrs )?
""")
DATE = to_verbose_pattern(rf"""
    (?P<first>[0-9]{{1,4}}) (?P<separator>[/.-]) (?P<middle>[0-9]{{1,2}}) (?P=separator) (?P<last>[0-9]{{1,4}})
    {NUMBER_END}
""")
# 2023/24
YEAR_PAIR = r"(?P<first>(?:19|20)[0-9]{2})/(?P<second>(?:19|20)?[0-9]{2})(?![0-9/])"
DASH_BETWEEN_NUMBERS = to_verbose_pattern(r"""
    (?: (?<=[0-9]) | (?<=[ .0-9][AaPp][Mm]) )    # after a digit, or after am or pm
    - (?=[0-9])
""")

# The remainder of an arithmetic expression, up to its equals sign.
REST_OF_EQUATION = r"[-+x×*÷/() 0-9.,]{1,40}(?<!/)="
MINUS_IN_EQUATION = rf"(?:(?<=[0-9)])|(?<=[0-9)] ))-(?={REST_OF_EQUATION})"
# The percentages of nitrogen, phosphorus and potassium: NPK 20:10:10
FERTILISER_GRADE = r"(?<=NPK )[0-9]{1,2}(?:[:-][0-9]{1,2}){2,3}"
HASHTAG_SIGN = r"(?<![^ (\n])#(?=[A-Za-z])"
# The # of #5, but not of a USSD code.
NUMBER_SIGN = r"#(?=[0-9]+(?![0-9*#]))"

TELEPHONE = to_verbose_pattern(r"""
    (?: \+ (?=[1-9]) | \(? (?=0[0-9]) )          # a country code, or a leading zero
    [0-9]{1,15} (?: \)? [ -] \(? [0-9]{1,10} ){0,5}
""")
AMERICAN_TELEPHONE = to_verbose_pattern(
    rf"(?:1-)? \(? [0-9]{{3}} (?: \)[ ]? | - ) [0-9]{{3}} - [0-9]{{3,4}} {NUMBER_END}"
)

# Top-level domains and file extensions.
ELECTRONIC_SUFFIXES = "com|org|net|edu|gov|info|io|co|lk|tz|ke|ug|cd|uk|ai|dev|app|js|html|css|json|pdf|txt|md|py"
# A URL, an e-mail address or a file name.
ELECTRONIC = to_verbose_pattern(rf"""
    (?: [\w.+-]{{1,64}} @ )?
    (?: (?: https?:// | www\. ) [A-Za-z0-9.:-]{{0,200}} [A-Za-z0-9]
      | (?: [A-Za-z0-9-]{{1,63}} \. ){{1,5}} (?:{ELECTRONIC_SUFFIXES}) {ALPHANUMERIC_END} )
    (?: / (?: [A-Za-z0-9/._~%\#?&=+-]{{0,300}} [A-Za-z0-9/] )? )?     # a path, without trailing punctuation
""")

# The 11 of Windows 11, and the 16.8 of React 16.8
NUMBER_IN_NAME = r"[0-9]{1,4}(?:\.[0-9]{1,3}){0,3}(?![0-9]|[,:/][0-9]| ?%)"
# 4G, 1080p, 21st
NUMBER_WITH_LETTERS = r"[0-9]{1,40}(?:\.[0-9]{1,3})?[A-Za-z]{1,2}(?![a-z])"
VERSION = r"[0-9]{1,4}(?:\.[0-9]{1,4}){2,5}(?![0-9])"
RATIO = r"[0-9]{1,6}(?::[0-9]{1,6}){1,5}"
# 1920x1080
DIMENSIONS = r"[0-9]{1,6}(?: ?[x×*] ?[0-9]{1,6}){1,3}"

UNIT = to_verbose_pattern(rf"""
    (?P<open_bracket>\()?
    (?P<unit>{build_alternation(UNIT_BY_SYMBOL)})
    (?: (?<=m) \)? (?P<power>{build_alternation(POWER_BY_SYMBOL)}) )?    # m², or (m)²
    (?(open_bracket) (?(power) | \) ) )                                  # an opened bracket must be closed
""")


def build_number_pattern(verbaliser: Verbaliser) -> str:
    """Build the pattern of an unsigned fraction, integer or decimal."""
    french_alternative = f"{FRENCH_NUMBER} |" if verbaliser.accepts_french_numbers else ""
    return to_verbose_pattern(rf"""
        {FRACTION} | {french_alternative}
        (?: {GROUPED_INTEGER} | [0-9]{{1,40}} ) (?: \.[0-9]{{1,40}} )?
      | (?<![^ (]) \.[0-9]{{1,40}}                   # .5
    """)


def build_currency_pattern(verbaliser: Verbaliser) -> str:
    return build_alternation([*CURRENCY_BY_SYMBOL, *verbaliser.currency_by_symbol])


def build_quantity_pattern(verbaliser: Verbaliser) -> str:
    """Build the pattern of a number or range, with either a currency before it or a currency or unit after it."""
    number = build_number_pattern(verbaliser)
    currency = build_currency_pattern(verbaliser)
    scale_word = build_alternation(verbaliser.scale_by_word)
    scale_symbol = build_alternation(SCALE_BY_SYMBOL)
    per_unit = build_alternation(PER_UNIT_BY_SYMBOL)
    rest_of_equation = f"(?-x:{REST_OF_EQUATION})"
    return to_verbose_pattern(rf"""
        (?P<minus> (?<![^ (\n=]) - )?
        (?: (?P<currency_before>{currency}) \.? [ ]?
            (?: (?P<scale_word_before>{scale_word}) [ ] )?    # Sh bilioni 2
        )?
        (?P<amount>{number})
        (?: (?!{rest_of_equation})
            (?: %?- | [ ]-[ ] (?= {number} [ ]?% ) )          # 5-10 or 5%-10%; with spaces, only 5 - 10%
            (?: {currency} \.? [ ]? )?
            (?P<range_end>{number}) (?!-[0-9])
        )?
        (?: [ ] (?P<scale_word_after>{scale_word}) {WORD_END} (?![ ][0-9]) )?
        (?(currency_before)
            (?: [ ]? (?P<scale_symbol>{scale_symbol}) {ALPHANUMERIC_END} )? (?: /[=-] )?    # $5 million, Rs. 500/=
          | (?: (?P<currency_slash>/[=-])
              | [ -]? (?P<currency_after>{currency}) (?! [{LATIN_LETTERS}] | [ ]?[0-9] )
              | (?: [ ] | -(?=[a-z]{{2}}) )? {UNIT} (?: (?<=%) | {ALPHANUMERIC_END} (?!'[a-z]{{2}}) )
            )?
        )
        (?P<per_units> (?: / (?:{per_unit} | [a-z]{{3,12}}) {ALPHANUMERIC_END} ){{1,2}} )?
    """)


def build_verse_pattern(verbaliser: Verbaliser) -> str:
    """Build the pattern of a Bible reference, such as 1 John 3:16-18."""
    book = build_alternation([*verbaliser.bible_books, *verbaliser.bible_book_abbreviations])
    return to_verbose_pattern(rf"""
        (?: (?P<book_number>[1-3]) [ ] )? (?P<book>{book}) \.? [ ]
        (?P<chapter>[0-9]{{1,3}}) : (?P<first_verse>[0-9]{{1,3}}) (?: - (?P<last_verse>[0-9]{{1,3}}) )? (?![0-9])
    """)
