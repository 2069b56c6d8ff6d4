"""Rules that derive British pronunciations from CMUdict's American ones. The word lists are model-written."""

import re

from sikia.backends.text.english.cmudict import Pronunciation
from sikia.backends.text.normalisation.regex_utils import to_verbose_pattern

_NO_VOWEL_FOLLOWS = r"(?! [AEIOU])"
# Patterns over space-separated ARPAbet, and their replacements. /r/ is pronounced only before a vowel.
NON_RHOTIC_SUBSTITUTIONS = {
    rf"\bER0{_NO_VOWEL_FOLLOWS}": "AH0",  # teacher
    rf"\b(IH|IY|UH|EH)(\d) R\b{_NO_VOWEL_FOLLOWS}": r"\1\2 AH0",  # near, chair
    rf"(?<=\d) R\b{_NO_VOWEL_FOLLOWS}": "",  # car
}
# Spellings of the BATH lexical set.
_BATH_SPELLING = to_verbose_pattern(r"""
    (?<!wa) (?<!^) a (?: ft | ff | lf | ugh | s[kpt] | ss | th | n[ct] | nch | nsw | mpl )
  | ^a (?: ft | sk | nsw | unt )
  | mand | banana | can't
""")
# (spelling pattern, phone pattern, replacement). A rule applies only if the spelling pattern matches the word.
SPELLING_CONDITIONED_RULES = [
    (_BATH_SPELLING, r"AE(?=[12])", "AA"),  # bath
    (r"[dnt](?:u|ew)", r"(?<=\b[DNT] )UW", "Y UW"),  # news
    (r"ile$", r"AH0 L$", "AY2 L"),  # mobile
    (r"[ao]ry$", r"(?:EH|AO)2 R IY", "R IY"),  # secretary
    # The LOT vowel of "shop" lies between the American AA and AO, so both are accepted.
    (r"^[^a]*o|w[h]?a(?!r)|qua", r"AA(?=[12])", "AO"),
]
# Pronunciations that no rule derives.
LEXICAL_EXCEPTIONS = {
    "advertisement": "AH0 D V ER1 T IH0 S M AH0 N T", "ate": "EH1 T", "clerk": "K L AA1 K", "garage": "G AE1 R IH0 JH",
    "leisure": "L EH1 ZH AH0", "lieutenant": "L EH0 F T EH1 N AH0 N T", "privacy": "P R IH1 V AH0 S IY0",
    "schedule": "SH EH1 D Y UW0 L", "vase": "V AA1 Z", "vitamin": "V IH1 T AH0 M IH0 N", "yogurt": "Y AO1 G AH0 T",
    "z": "Z EH1 D", "zebra": "Z EH1 B R AH0", "laboratory": "L AH0 B AO1 R AH0 T R IY0", "pasta": "P AE1 S T AH0",
}  # fmt: skip


def derive_british_variants(word: str, american_phones: Pronunciation) -> list[Pronunciation]:
    """Return the non-rhotic form of `american_phones`, then the result of each further rule that applies to `word`.

    Every rule has exceptions, so the variants from before and after it are both returned.
    """
    non_rhotic_form = " ".join(american_phones)
    for phone_pattern, replacement in NON_RHOTIC_SUBSTITUTIONS.items():
        non_rhotic_form = re.sub(phone_pattern, replacement, non_rhotic_form)
    variants = [non_rhotic_form]
    for spelling_pattern, phone_pattern, replacement in SPELLING_CONDITIONED_RULES:
        if re.search(spelling_pattern, word):
            variants.append(re.sub(phone_pattern, replacement, variants[-1]))
    if word in LEXICAL_EXCEPTIONS:
        variants.append(LEXICAL_EXCEPTIONS[word])
    return [tuple(variant.split()) for variant in variants]
