"""Grapheme-to-phone alignment of English words, by dynamic programming over a table of spellings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sikia.backends.text.english.arpabet import VOWELS, strip_stress

# The spellings of each phone, and of phone pairs that share their letters, such as the x of "box". Model-written.
SPELLINGS_BY_PHONES = {
    "AA": "a o aa ah al au aw ea e oh ough augh ho",
    "AE": "a au ai",
    "AH": "a e i o u y ou oo oe ai ah eo au ei uh oi er or ar ur our re ure r",
    "AO": "a o au aw oa oo ou al augh ough awe",
    "AW": "ou ow ough au ao hou",
    "AY": "i y ie ye igh eigh ei eye uy ai ay ui is ais",
    "EH": "e a ea ai ay ie ei eo ae ue hei",
    "ER": "er ir ur or ar ear our re r yr err irr urr orr arr aur eur ure ere oar wer",
    "EY": "a e ai ay ei ey ea eigh aigh au et ee ae",
    "IH": "i y e a u o ee ea ie ei ui ai ia",
    "IY": "e i y ee ea ie ei ey eo ae ay oe",
    "OW": "o oa ow oe ou oo ough oh ew eau au ol ot",
    "OY": "oi oy aw uoy",
    "UH": "u oo ou o oul eu",
    "UW": "u o oo ou ew ue ui oe ough eu wo ieu iew",
    "B": "b bb pb",
    "CH": "ch tch t ti te c cc cz",
    "D": "d dd ed",
    "DH": "th",
    "F": "f ff ph gh pph",
    "G": "g gg gh gu",
    "HH": "h wh j",
    "JH": "j g gg dg dge ge gi d di dj",
    "K": "c k ck cc ch cch q qu cq cqu kh kk",
    "L": "l ll",
    "M": "m mm mb mn gm",
    "N": "n nn kn gn pn mn",
    "NG": "ng n",
    "P": "p pp",
    "R": "r rr wr rh rrh",
    "S": "s ss c sc ps st sw z",
    "SH": "sh s ss c ch t ti ci si ssi sci sc ce sch shi",
    "T": "t tt ed bt pt th d",
    "TH": "th tth h",
    "V": "v vv f ph",
    "W": "w wh u o",
    "Y": "y i j e",
    "Z": "z zz s ss x",
    "ZH": "s si g ge z j t ti",
    "K S": "x xc xx",
    "G Z": "x xh",
    "K SH": "x xi",
    "G ZH": "x",
    "T S": "z zz",
    "Y UW": "u ew ue eu eau iew",
    "Y UH": "u eu",
    "Y AH": "u",
    "Y ER": "ur ure",
    "W AH": "o",
    "AH W": "u",
    "UW W": "u",
    "AH L": "le l",
    "AH M": "m",
    "AH N": "n'",
}
VOWEL_LETTERS = "aeiouy"

# Costs of one graphone. The alignment with the lowest total cost is selected.
SINGLE_PHONE_COST = 1.0
PHONE_PAIR_COST = 2.5
SILENT_E_COST = 0.6
SILENT_LETTER_COST = 2.0
UNLISTED_SPELLING_COST = 6.0
UNSPELLED_PHONE_COST = 9.0
# Multiplied by the squared length of a listed spelling, so that "tch" is preferred to "t" followed by "ch".
LENGTH_BONUS = 0.01


@dataclass(frozen=True)
class Graphone:
    """Adjacent letters, and the number of phones that they spell: 0 for a silent letter, and at most 2."""

    graphemes: str
    phone_count: int
    cost: float


def align_graphemes(word: str, phones: Sequence[str]) -> list[str]:
    """Return the letters of the lower-case `word` that spell each of its ARPAbet `phones`.

    A silent letter is attached to the preceding phone, or to the first phone if it is word-initial. Phones that share
    letters, as in "box", each receive those letters.
    """
    graphemes_by_phone: list[str] = []
    leading_silent_letters = ""
    previous_phone_count = 0
    for graphone in segment_graphones(word, phones):
        if graphone.phone_count:
            graphemes_by_phone += [leading_silent_letters + graphone.graphemes] * graphone.phone_count
            leading_silent_letters = ""
            previous_phone_count = graphone.phone_count
        elif graphemes_by_phone:
            extended_graphemes = graphemes_by_phone[-1] + graphone.graphemes
            graphemes_by_phone[-previous_phone_count:] = [extended_graphemes] * previous_phone_count
        else:
            leading_silent_letters += graphone.graphemes
    return graphemes_by_phone


def segment_graphones(word: str, phones: Sequence[str]) -> list[Graphone]:
    """Return the lowest-cost graphone sequence that covers `word`, without hyphens, and all `phones`."""
    letters = word.replace("-", "")
    phones = [strip_stress(phone) for phone in phones]
    # Maps (letters consumed, phones consumed) to the lowest cost and the path that has it.
    best_paths: dict[tuple[int, int], tuple[float, list[Graphone]]] = {(0, 0): (0.0, [])}
    for letter_index in range(len(letters) + 1):
        for phone_index in range(len(phones) + 1):
            path_cost, path = best_paths[letter_index, phone_index]
            for graphone in _iterate_candidate_graphones(letters[letter_index:], phones[phone_index:]):
                next_state = (letter_index + len(graphone.graphemes), phone_index + graphone.phone_count)
                next_cost = path_cost + graphone.cost
                if next_state not in best_paths or next_cost < best_paths[next_state][0]:
                    best_paths[next_state] = (next_cost, [*path, graphone])
    _, best_path = best_paths[len(letters), len(phones)]
    return best_path


def _iterate_candidate_graphones(letters: str, phones: Sequence[str]) -> Iterator[Graphone]:
    """Yield every graphone that can begin the remaining `letters` and unstressed `phones`."""
    for phone_count, cost in ((1, SINGLE_PHONE_COST), (2, PHONE_PAIR_COST)):
        if len(phones) >= phone_count:
            for spelling in SPELLINGS_BY_PHONES.get(" ".join(phones[:phone_count]), "").split():
                if letters.startswith(spelling):
                    yield Graphone(spelling, phone_count, cost - LENGTH_BONUS * len(spelling) ** 2)
    if letters:
        yield Graphone(letters[0], 0, SILENT_E_COST if letters[0] in "e'" else SILENT_LETTER_COST)
    if phones:
        yield Graphone("", 1, UNSPELLED_PHONE_COST)
    if letters and phones:
        is_same_class = (letters[0] in VOWEL_LETTERS) == (phones[0] in VOWELS)
        yield Graphone(letters[0], 1, UNLISTED_SPELLING_COST if is_same_class else UNSPELLED_PHONE_COST)
