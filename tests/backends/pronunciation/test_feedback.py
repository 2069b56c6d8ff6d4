from sikia.backends.pronunciation.feedback import ARTICULATION_TIPS, SPELLING_EXAMPLES, build_correction
from sikia.backends.pronunciation.phone_edits import PhoneEdit
from sikia.backends.text.english.arpabet import PHONES, strip_all_stress
from sikia.backends.text.english.cmudict import get_cmudict_pronunciations


def test_build_correction_withholds_profanity_and_uses_neutral_example():
    correction = build_correction(("SH", "IY1", "T"), 1, PhoneEdit("substitution", 1, "IH", llr=9.0))
    assert (correction.sounded_like, correction.example) == ("ɪ", "sit")
    assert (correction.heard_word, correction.heard_phones) == (None, None)


def test_feedback_tables_cover_every_phone():
    assert ARTICULATION_TIPS.keys() == SPELLING_EXAMPLES.keys() == PHONES.keys()


def test_spelling_examples_contain_their_phone_and_graphemes():
    for phone, (graphemes, word) in SPELLING_EXAMPLES.items():
        assert graphemes in word
        assert phone in strip_all_stress(get_cmudict_pronunciations(word)[0])
