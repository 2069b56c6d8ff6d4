import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sikia.backends.pronunciation.forced_alignment import force_align
from sikia.backends.pronunciation.gop import BLANK_ID, CTC_SYMBOL_IDS

PRONUNCIATIONS = [("K", "AE", "T"), ("D", "AO", "G"), ("F", "IH", "SH"), ("M", "UW", "N")]


@given(is_spoken_by_word=st.dictionaries(st.sampled_from(PRONUNCIATIONS), st.booleans(), min_size=1))
def test_force_align_finds_spoken_words_and_skips_others(is_spoken_by_word):
    expected_ids = [
        [CTC_SYMBOL_IDS[phone] for phone in phones] if is_spoken else []
        for phones, is_spoken in is_spoken_by_word.items()
    ]
    frame_symbols = [BLANK_ID]
    for phone_ids in expected_ids:
        frame_symbols += [symbol_id for phone_id in phone_ids for symbol_id in (phone_id, BLANK_ID)]
    log_probs = np.log(np.eye(len(CTC_SYMBOL_IDS), dtype=np.float32)[frame_symbols] + 1e-6)

    alignments = force_align(log_probs, [[phones] for phones in is_spoken_by_word])

    aligned_symbols = [frame_symbols[alignment.frames] if alignment.frames else [] for alignment in alignments]
    assert [[symbol for symbol in symbols if symbol != BLANK_ID] for symbols in aligned_symbols] == expected_ids
