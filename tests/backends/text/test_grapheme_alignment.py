import pytest
from hypothesis import given
from hypothesis import strategies as st

from sikia.backends.text.english.arpabet import PHONES
from sikia.backends.text.english.cmudict import get_cmudict_pronunciations
from sikia.backends.text.english.grapheme_alignment import align_graphemes, segment_graphones

# Hyphens separate the graphemes of consecutive phones.
ALIGNMENTS = """s-t-r-ee-t th-i-n-k b-o-x-x t-ea-ch-er b-ir-d f-i-sh b-r-o-th-er w-a-tch b-a-dge m-u-sh-r-oo-m
a-ll-i-g-a-t-or t-a-b-le-le kn-igh-t s-t-a-ti-o-n l-au-gh c-u-u-te wh-a-le th-u-mb q-u-ee-n""".split()
# Two phones share a grapheme in these words, so removing the hyphens does not give the spelling.
WORD_BY_ALIGNMENT = {"b-o-x-x": "box", "t-a-b-le-le": "table", "c-u-u-te": "cute"}


@pytest.mark.parametrize("alignment", ALIGNMENTS)
def test_align_graphemes_assigns_letters_to_each_phone(alignment):
    word = WORD_BY_ALIGNMENT.get(alignment, alignment.replace("-", ""))
    assert align_graphemes(word, get_cmudict_pronunciations(word)[0]) == alignment.split("-")


def test_align_graphemes_attaches_silent_r_to_its_vowel():
    assert align_graphemes("park", ["P", "AA1", "K"]) == ["p", "ar", "k"]


@given(
    word=st.text("abcehilostx'", min_size=1, max_size=12),
    phones=st.lists(st.sampled_from(list(PHONES)), min_size=1, max_size=9),
)
def test_alignment_covers_every_letter_and_phone(word, phones):
    assert "".join(graphone.graphemes for graphone in segment_graphones(word, phones)) == word
    assert len(align_graphemes(word, phones)) == len(phones)
