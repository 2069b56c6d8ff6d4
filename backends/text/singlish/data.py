"""Exception tables for romanised Sinhala. Model-written."""

# The pseudo-count of a colloquial word, which the encyclopedic training corpus lacks.
COLLOQUIAL_WORD_COUNT = 150
# Colloquial words and Sri Lankan names whose romanisation is irregular or ambiguous.
TRANSLITERATION_EXCEPTIONS = {
    "mn": "මං", "man": "මං", "mm": "මම", "dn": "දැන්", "dan": "දැන්", "na": "නෑ", "naa": "නෑ", "ne": "නේ", "ba": "බෑ",
    "baa": "බෑ", "one": "ඕනේ", "ow": "ඔව්", "oya": "ඔයා", "eya": "එයා", "bn": "බං", "ban": "බං", "machan": "මචං",
    "mchn": "මචං", "ekk": "එකක්", "nm": "නම්", "ai": "ඇයි", "ra": "රෑ", "raa": "රෑ",
    "mata": "මට", "mama": "මම", "ada": "අද",
    "fernando": "ප්‍රනාන්දු", "rajapaksa": "රාජපක්ෂ", "wickremesinghe": "වික්‍රමසිංහ", "wickramasinghe": "වික්‍රමසිංහ",
    "jayawardene": "ජයවර්ධන", "gunawardene": "ගුණවර්ධන", "bandaranaike": "බණ්ඩාරනායක", "dissanayake": "දිසානායක",
    "senanayake": "සේනානායක", "ratnayake": "රත්නායක", "rathnayake": "රත්නායක", "katunayake": "කටුනායක",
    "jayasinghe": "ජයසිංහ", "weerasinghe": "වීරසිංහ", "ranasinghe": "රණසිංහ", "karunaratne": "කරුණාරත්න",
    "fonseka": "ෆොන්සේකා", "peiris": "පීරිස්", "kegalle": "කෑගල්ල", "wellawatte": "වැල්ලවත්ත", "kotte": "කෝට්ටේ",
}  # fmt: skip
# Romanised suffixes that directly follow digits, as in 500k and 10.30ta.
NUMBER_SUFFIXES = {
    "k": "ක්", "ak": "ක්", "ta": "ට", "t": "ට", "yi": "යි", "i": "යි", "y": "යි", "n": "න්", "kata": "කට", "da": "දා",
    "weni": "වෙනි", "wani": "වැනි", "wana": "වන", "wenida": "වෙනිදා", "di": "දී",
}  # fmt: skip
