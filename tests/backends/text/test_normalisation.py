"""Expected values are from Google's Sinhala normalisation tests, Swahili teaching material, or the rules they show."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import sikia
from sikia.backends.text.swahili.numbers import verbalise_cardinal

SINHALA_CASES = {
    "47": "හතලිස් හත",
    "312ක්": "තුන් සිය දොළහක්",
    "4,79,000": "හාර ලක්ෂ හැත්තෑ නව දහස",
    "300000ක්": "ලක්ෂ තුනක්",
    "3,000,000,000": "බිලියන තුන",
    "-7.25": "ඍණ හතයි දශම දෙකයි පහ",
    "21 වැනි": "විසි එක් වැනි",
    "1වන": "පළමු වන",
    "23 හැවිරිදි": "විසි තුන් හැවිරිදි",
    "5 වන විට 2-1ක්": "පහ වන විට දෙක, එකක්",
    "5 දෙනෙක්": "පස් දෙනෙක්",
    "10න්": "දහයෙන්",
    "40%ක්": "සියයට හතලිහක්",
    "3-4": "තුනේ සිට හතර",
    "2/3": "දෙක යට තුන",
    "රු. 15.50": "රුපියල් පහළොවයි ශත පනහ",
    "Rs. 200/=": "රුපියල් දෙ සියය",
    "ප.ව. 3.20": "පස්වරු තුනයි විස්ස",
    "0771234567": "බින්දුවයි හැත්තෑ හතයි, එකයි දෙකයි තුනයි හතරයි පහයි හයයි හත",
    "2025/03/21": "දෙ දහස් විසි පහේ මාර්තු විසි එක",
    "අද 10:30ට": "අද දහයයි තිහට",
    "4000mAh": "මිලිඇම්පියර් පැය හාර දහස",
    "Dr. සිල්වා ආවා": "ඩොක්ටර් සිල්වා ආවා",
    "මිල - 5": "මිල, පහ",
    "Microsoftලාගේ Windows 11 සහ 4G": "Microsoft ලාගේ Windows eleven සහ four G",
    "BBC 2010 දී": "B B C දෙ දහස් දහයේ දී",
    "setState සහ RAM": "set State සහ RAM",
    "a@b.lk": "a at B dot L K",
    "එස්. ඩී. සිල්වා": "එස් ඩී සිල්වා",
}
SWAHILI_CASES = {
    "2,476": "elfu mbili mia nne sabini na sita",
    "20,005": "elfu ishirini, na tano",
    "3,000,000,000": "bilioni tatu",
    "watu 1,002": "watu elfu moja na wawili",
    "watu 2,000": "watu elfu mbili",
    "miaka 21": "miaka ishirini na mmoja",
    "vitabu zaidi ya 3": "vitabu zaidi ya vitatu",
    "magari 4-5": "magari manne hadi matano",
    "watu wa Mikindani 12": "watu wa Mikindani kumi na wawili",
    "9 Mei, 2001": "tarehe tisa mwezi wa tano mwaka elfu mbili na moja",
    "siku 8": "siku nane",
    "mwaka 2002": "mwaka elfu mbili na mbili",
    "mara ya 2": "mara ya pili",
    "zaidi ya 2": "zaidi ya mbili",
    "asilimia 5%": "asilimia tano",
    "2½": "mbili na nusu",
    "saa 1:30 asubuhi": "saa moja na nusu asubuhi",
    "saa 2.10 usiku": "saa mbili na dakika kumi usiku",
    "19:15": "saa moja na robo usiku",
    "saa 14h30": "saa nane na nusu mchana",
    "6:45 pm": "saa moja kasorobo jioni",
    "3,5 km na 12 000 FC": "kilomita tatu nukta tano na faranga elfu kumi na mbili",
    "60 km/h": "kilomita sitini kwa saa",
    "tarehe 5/3/2020": "tarehe tano mwezi wa tatu mwaka elfu mbili na ishirini",
    "+255 754 000111": "jumlisha mbili tano tano, saba tano nne, sifuri sifuri sifuri moja moja moja",
    "Dkt. Asha - 5": "Daktari Asha, tano",
    "Luka 2:1-4": "Luka sura ya pili mstari wa kwanza hadi wa nne",
    "www.habari.co.tz": "W W W nukta habari nukta co nukta T Z",
    "asubui inchi muzuri": "asubui inchi muzuri",
    "# **Habari**\n- [soma](http://x.y) `hii`": "Habari. soma hii",
}
ENGLISH_CASES = {
    "In 1984, 21st": "In nineteen eighty four, twenty first",
    "$1.05 or 3 kg": "one dollar and five cents or three kilograms",
    "Dr. Lee at 9:05 pm": "Doctor Lee at nine oh five P M",
    "3/4 of 50%": "three quarters of fifty percent",
    "STOP THE CAR": "STOP THE CAR",
}
CASES_BY_LANG = {"si": SINHALA_CASES, "sw": SWAHILI_CASES, "en": ENGLISH_CASES}


@pytest.mark.parametrize(
    ("lang", "raw_text", "expected"), [(lang, *case) for lang, cases in CASES_BY_LANG.items() for case in cases.items()]
)
def test_read_verbalises_semiotic_classes(lang, raw_text, expected):
    assert sikia.read(raw_text, lang).spoken == expected


def test_read_omits_swahili_agreement_when_plain_numbers_is_set():
    assert sikia.read("watu 25", "sw", plain_numbers=True).spoken == "watu ishirini na tano"


@given(values=st.lists(st.integers(0, 10**6), min_size=2, max_size=2, unique=True), exponent=st.integers(0, 6))
def test_sinhala_cardinals_are_distinct(values, exponent):
    first_name, second_name = (sikia.read(f"{value * 10**exponent:,}", "si").spoken for value in values)
    assert first_name != second_name


def test_swahili_cardinals_are_distinct_below_one_lakh():
    assert len({verbalise_cardinal(value) for value in range(100_000)}) == 100_000
