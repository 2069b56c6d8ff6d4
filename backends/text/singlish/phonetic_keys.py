"""Phonetic keys of Sinhala words: the decomposed spelling, with homophonous letters merged."""

import re

from sikia.backends.text.sinhala.g2p import CONSONANTS, INHERENT_VOWEL, VIRAMA, VOWEL_SIGNS, decompose_sinhala_word

# Aspirated and some retroflex letters are pronounced like their plain counterparts.
_HOMOPHONE_FOLDING = str.maketrans("ඛඝඡඣඨඪණථධඵභෂළඃ", "කගචජටඩනතදපබශලහ")
_VOWEL_SIGN = f"[{VOWEL_SIGNS}{INHERENT_VOWEL}]"
_VOWELLESS_CONSONANT = re.compile(f"([{CONSONANTS}])(?!{_VOWEL_SIGN})")
_UNATTACHED_VOWEL_SIGN = re.compile(f"(?<![{CONSONANTS}]){_VOWEL_SIGN}")
_INDEPENDENT_VOWEL_BY_SIGN = dict(zip("_ාැෑිීුූෘෲෙේෛොෝෞ", "අආඇඈඉඊඋඌඍඍඑඒඓඔඕඖ", strict=True))
_CONJUNCT_JOINER_POSITION = re.compile("(?<=[^රය]්)(?=[යර])")


def to_phonetic_key(word: str) -> str:
    return decompose_sinhala_word(word).translate(_HOMOPHONE_FOLDING)


def to_sinhala_script(phonetic_key: str) -> str:
    """Compose a well-formed spelling whose key is `phonetic_key`."""
    word = _UNATTACHED_VOWEL_SIGN.sub(lambda sign: _INDEPENDENT_VOWEL_BY_SIGN[sign[0]], phonetic_key)
    word = _VOWELLESS_CONSONANT.sub(rf"\1{VIRAMA}", word).replace(INHERENT_VOWEL, "")
    return _CONJUNCT_JOINER_POSITION.sub("\u200d", word)
