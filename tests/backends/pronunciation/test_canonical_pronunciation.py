import pytest

from sikia.backends.errors import InputError
from sikia.backends.pronunciation.canonical_pronunciation import build_phrase_prompt, build_word_prompt
from sikia.backends.text.english.arpabet import strip_all_stress


@pytest.mark.parametrize(
    ("word", "phones"),
    [
        ("either", "AY DH ER"),
        ("car", "K AA"),
        ("teacher", "T IY CH AH"),
        ("bath", "B AA TH"),
        ("new", "N Y UW"),
        ("here", "HH IY AH"),
        ("zebra", "Z EH B R AH"),
    ],
)
def test_build_word_prompt_includes_dictionary_and_british_variants(word, phones):
    assert tuple(phones.split()) in map(strip_all_stress, build_word_prompt(word).pronunciations)


@pytest.mark.parametrize("minimal_pair", [("cat", "cart"), ("bad", "bed"), ("very", "vey")])
def test_build_word_prompt_keeps_minimal_pairs_distinct(minimal_pair):
    first_prompt, second_prompt = map(build_word_prompt, minimal_pair)
    assert set(first_prompt.pronunciations).isdisjoint(second_prompt.pronunciations)


@pytest.mark.parametrize(("raw_text", "is_oov"), [("blorfing", True), (" Street. ", False)])
def test_build_word_prompt_flags_out_of_vocabulary_word(raw_text, is_oov):
    assert build_word_prompt(raw_text).is_oov == is_oov


def test_build_word_prompt_rejects_two_words():
    with pytest.raises(InputError, match="not one English word"):
        build_word_prompt("two words")


def test_build_phrase_prompt_rejects_more_than_twenty_words():
    with pytest.raises(InputError, match="21 words"):
        build_phrase_prompt("cat " * 21)


def test_build_phrase_prompt_rejects_phones_for_several_words():
    with pytest.raises(InputError, match="not one English word"):
        build_phrase_prompt("good morning", "G UH D")
