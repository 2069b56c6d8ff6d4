import pytest
from hypothesis import given
from hypothesis import strategies as st

from sikia.backends.errors import InputError
from sikia.backends.pronunciation.canonical_pronunciation import build_phrase_prompt
from sikia.backends.pronunciation.word_list import parse_word_list


@pytest.mark.parametrize(
    ("raw_text", "expected_items"),
    [
        ("1. River\n2) valley; river", ["river", "valley"]),
        ("ice cream, good morning", ["ice cream", "good morning"]),
        ("1st, 2nd", ["1st", "2nd"]),
        ("a) cat b) dog", ["cat", "dog"]),
        ("* cat\n- dog\n• a bird", ["cat", "dog", "a bird"]),
        ("Week 3: cat, dog", ["cat", "dog"]),
        ("Week 3:\r\n\r\ncat\tdog", ["cat", "dog"]),
        ("Cat, dog, and fish.", ["cat", "dog", "fish"]),
        ("Hello, how are you? I am Mr. Brown.", ["Hello, how are you?", "I am Mr. Brown."]),
        ("It is 3:30 now\n1,000", ["It is 3:30 now", "1,000"]),
    ],
)
def test_parse_word_list_splits_free_form_text(raw_text, expected_items):
    assert parse_word_list(raw_text).items == expected_items


def test_parse_word_list_reports_invalid_items_and_keeps_valid_items():
    word_list = parse_word_list(f"Week 3: cat, පූසා, {'very ' * 20}long, dog")
    assert (word_list.title, word_list.items) == ("Week 3", ["cat", "dog"])
    script_error, length_error = word_list.item_errors
    assert "not all English" in script_error
    assert "21 words" in length_error


@given(raw_text=st.text("ab ,.:)*1\n-'?Aක", max_size=30))
def test_parse_word_list_returns_scorable_items_or_raises_input_error(raw_text):
    try:
        items = parse_word_list(raw_text).items
    except InputError as error:
        assert "Give English words" in str(error)
    else:
        assert all(build_phrase_prompt(item).words for item in items)
