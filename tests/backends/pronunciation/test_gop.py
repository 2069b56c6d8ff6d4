import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sikia.backends.pronunciation.gop import compute_gop_features

pytestmark = pytest.mark.model

FRAME_COUNT = 14
SYMBOL_COUNT = 5


@pytest.fixture(scope="module")
def torch():
    import torch

    return torch


@given(phone_ids=st.lists(st.integers(1, SYMBOL_COUNT - 1), min_size=1, max_size=5), seed=st.integers(0, 99))
def test_compute_gop_features_matches_torch_ctc_loss_for_every_edit(torch, phone_ids, seed):
    log_probs = torch.tensor(np.random.default_rng(seed).normal(size=(FRAME_COUNT, SYMBOL_COUNT))).log_softmax(1)

    def compute_log_likelihood(target_ids):
        targets = torch.tensor([target_ids], dtype=torch.long)
        lengths = [FRAME_COUNT], [len(target_ids)]
        return -torch.nn.functional.ctc_loss(log_probs[:, None], targets, *lengths, reduction="sum").item()

    def compute_expected_llrs(replaced_phone_count):
        """Replace that many phones at each position with each symbol. The blank is an empty replacement."""
        replacements = [[], *([symbol_id] for symbol_id in range(1, SYMBOL_COUNT))]
        log_likelihoods = [
            [
                compute_log_likelihood([*phone_ids[:index], *replacement, *phone_ids[index + replaced_phone_count :]])
                for replacement in replacements
            ]
            for index in range(len(phone_ids) + 1 - replaced_phone_count)
        ]
        return np.array(log_likelihoods) - compute_log_likelihood(phone_ids)

    features = compute_gop_features(log_probs.numpy(), np.array(phone_ids))
    np.testing.assert_allclose(features.substitution_llrs, compute_expected_llrs(replaced_phone_count=1), atol=1e-4)
    np.testing.assert_allclose(features.insertion_llrs, compute_expected_llrs(replaced_phone_count=0), atol=1e-4)
