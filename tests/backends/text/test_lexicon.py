"""User lexicons, and the pronunciation variants that the Speak tab adds to them."""

import pytest

import sikia
from sikia.backends.errors import InputError
from sikia.backends.text.frontend import phonemise_text
from sikia.backends.text.lexicon import parse_lexicon, set_lexicon_entry
from sikia.backends.text.pronunciation_variants import list_pronunciation_variants

MULTILINGUAL_LEXICON = "Perera = /p e r eː r aː/\nleo = අද\nsasa = 😀\nkg = kilo"


def phonemise_with_lexicon(text, lang, lexicon_text=MULTILINGUAL_LEXICON):
    return phonemise_text(text, lang, parse_lexicon(lexicon_text, lang))


def test_read_applies_lexicon_of_data_directory(data_directory):
    data_directory.mkdir()
    (data_directory / "lexicon.csv").write_text(
        "Word;Say;Lang\nXiaomi;shaomi;\nKBC 1;/k ˈa/;sw\nleo;kesho;si\n", encoding="utf-8"
    )
    assert sikia.read("XIAOMI KBC 1 leo", "sw").ipa == "ʃaˈɔmi kˈa lˈɛɔ"


def test_read_rejects_lexicon_with_unknown_phones(tmp_path):
    lexicon_path = tmp_path / "lexicon.csv"
    lexicon_path.write_text("word,say\nx,/qq/")
    with pytest.raises(InputError, match=r"row 2.*not a list of phones"):
        sikia.read("x", "sw", lexicon_path)


def test_phonemise_text_ignores_entries_of_other_languages():
    assert phonemise_with_lexicon("Perera leo sasa", "sw").spoken == "Perera leo sasa"


def test_phonemise_text_applies_entries_of_its_language():
    assert phonemise_with_lexicon("Perera leo", "si").ipa == "pereːraː adə"


def test_phonemise_text_applies_unit_entry_inside_measure():
    assert phonemise_with_lexicon("5 kg, 2kg", "sw").spoken == "kilo tano, kilo mbili"


def test_set_lexicon_entry_replaces_entry_in_any_case():
    assert set_lexicon_entry("BATH = x\nleo = y", "bath", "z") == "leo = y\nbath = z"


def test_english_variant_overrides_transliteration():
    bath_token = phonemise_text("mata bath one", "si").tokens[1]
    assert bath_token.semiotic_class == "romanised"
    variants = list_pronunciation_variants(bath_token, "si")
    english_variant = next(variant for variant in variants if variant.title.startswith("English"))
    lexicon_text = set_lexicon_entry("", "bath", english_variant.say)
    assert phonemise_with_lexicon("mata bath one", "si", lexicon_text).spoken == "මට bath ඕනේ"
