"""G2P and word-level language identification."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import sikia
from sikia.backends.text.sinhala.g2p import (
    CONSONANTS,
    INDEPENDENT_LETTERS,
    INHERENT_VOWEL,
    VIRAMA,
    VOWEL_SIGNS,
    phonemise_sinhala_word,
    to_g2p_symbols,
)

SINHALA_VOWEL_PHONES = set("ə əː a aː æ æː i iː u uː e eː o oː".split())
SINHALA_AKSHARAS = st.one_of(
    st.builds(str.__add__, st.sampled_from(CONSONANTS), st.sampled_from(["", VIRAMA, *VOWEL_SIGNS])),
    st.sampled_from(["යි", "වු", "ති", *INDEPENDENT_LETTERS]),
)


@pytest.mark.parametrize(
    ("lang", "text", "expected_ipa"),
    [
        ("sw", "ng'ombe ngoma mtu chakula", "ŋˈɔmbɛ ŋgˈɔma ˈmtu tʃakˈula"),
        ("si", "කරනවා සහ ඖෂධ", "kərənəwa saha awʃədə"),
        ("en", "street", "stɹˈit"),
    ],
)
def test_read_returns_reference_ipa(lang, text, expected_ipa):
    assert sikia.read(text, lang).ipa == expected_ipa


def test_read_identifies_english_words_in_swahili_text():
    words = sikia.read("mama wake kwa online meeting UKIMWI na CCM", "sw").units
    assert [word.lang for word in words] == ["sw"] * 3 + ["en"] * 2 + ["sw"] * 2 + ["en"] * 3


@pytest.mark.parametrize(
    ("raw_word", "expected_segments"),
    [
        ("tutamanage", [("tuta", "sw"), ("manage", "en")]),
        ("kusave", [("ku", "sw"), ("save", "en")]),
        ("hajanireply", [("hajani", "sw"), ("reply", "en")]),
        ("wasitake", [("wasitake", "sw")]),
        ("Gabrieli", [("Gabrieli", "sw")]),
        ("fake", [("fake", "en")]),
    ],
)
def test_read_segments_code_mixed_words_by_language(raw_word, expected_segments):
    assert [(word.text, word.lang) for word in sikia.read(raw_word, "sw").units] == expected_segments


@pytest.mark.parametrize(
    ("text", "heteronym", "expected_ipa"),
    [
        ("They live in town", "live", "lˈɪv"),
        ("The match is live", "live", "lˈaɪv"),
        ("I object", "object", "əbdʒˈɛkt"),
        ("An object", "object", "ˈɑbdʒɛkt"),
        ("I have read it", "read", "ɹˈɛd"),
    ],
)
def test_read_disambiguates_heteronyms_by_context(text, heteronym, expected_ipa):
    assert [word.ipa for word in sikia.read(text, "en").units if word.text == heteronym] == [expected_ipa]


def test_read_marks_only_out_of_vocabulary_words():
    assert [word.is_oov for word in sikia.read("street blorfing", "en").units] == [False, True]


@given(aksharas=st.lists(SINHALA_AKSHARAS, min_size=1, max_size=7))
def test_phonemise_sinhala_word_deletes_no_letter(aksharas):
    word = "".join(aksharas)
    phones = phonemise_sinhala_word(word).phones
    symbols = to_g2p_symbols(word)
    assert len(phones) >= len(symbols)
    vowel_symbol_count = sum(symbol in VOWEL_SIGNS + INHERENT_VOWEL for symbol in symbols)
    assert sum(phone in SINHALA_VOWEL_PHONES for phone in phones) >= vowel_symbol_count


@pytest.mark.parametrize(("word", "expected_ipa"), [("කෙටියි", "keʈiji"), ("ස්තුතියි", "stutiji")])
def test_phonemise_sinhala_word_keeps_yi_syllabic_after_i(word, expected_ipa):
    assert phonemise_sinhala_word(word).ipa == expected_ipa
