import runpy

import pytest

import sikia
from sikia.backends.errors import InputError, ModelError
from sikia.backends.pronunciation.canonical_pronunciation import build_word_prompt
from sikia.backends.pronunciation.wavlm_scorer import load_wavlm_scorer, to_wavlm_phones
from tests.helpers.factories import generate_tone

# A scaled-down version of the model card's architecture, which records its inputs.
MODEL_SCRIPT = """
import torch
from transformers import WavLMConfig, WavLMModel

class V13Model(torch.nn.Module):
    def __init__(self, n_phones, unfreeze_top_n):
        super().__init__()
        config = WavLMConfig(hidden_size=32, num_hidden_layers=1, num_attention_heads=2, conv_dim=[8] * 7)
        self.backbone = WavLMModel(config)
        self.phone_embedding = torch.nn.Embedding(n_phones, 32)
        self.attention = torch.nn.MultiheadAttention(32, 2, batch_first=True)
        self.phone_head = torch.nn.Linear(32, 1)
        self.word_head = torch.nn.Linear(64, 1)

    def forward(self, waveform, waveform_mask, phone_ids, phone_mask):
        self.last_inputs = waveform, waveform_mask, phone_ids, phone_mask
        frames = self.backbone(waveform).last_hidden_state
        phones = self.attention(self.phone_embedding(phone_ids), frames, frames)[0]
        word = self.word_head(torch.cat([(phones * phone_mask[..., None]).mean(1), frames.mean(1)], -1))
        return 500 * word[:, 0], 500 * self.phone_head(phones)[..., 0]
"""
VOCABULARY = """<pad> <unk> aa ae ah ao ar aw ax ay b ch d dh dr dz eh er ey f g hh ih ir iy jh k l m n ng oo ow oy p r
s sh t th tr ts uh ur uw v w y z zh""".split()
PADDING_SAMPLE_COUNT = 4800


@pytest.fixture(scope="module")
def scorer(tmp_path_factory):
    import torch

    model_directory = tmp_path_factory.mktemp("wavlm")
    script_path = model_directory / "train_v13_multitask.py"
    script_path.write_text(MODEL_SCRIPT)
    model = runpy.run_path(str(script_path))["V13Model"](len(VOCABULARY), 12)
    torch.save({"model_state": model.state_dict(), "phone_vocab": VOCABULARY}, model_directory / "wavlm_word_v13c2.pt")
    return load_wavlm_scorer(model_directory)


@pytest.fixture
def street_score(scorer, synthesise):
    """The score of a 44.1 kHz recording of "street" between long silences."""
    return sikia.score("street", synthesise("street").pad_silence(3, 1).resample(44_100), scorer=scorer)


def test_load_wavlm_scorer_names_missing_file(tmp_path):
    with pytest.raises(ModelError, match="has no wavlm_word"):
        load_wavlm_scorer(tmp_path)


@pytest.mark.model
@pytest.mark.usefixtures("street_score")
def test_wavlm_scorer_passes_padded_phone_ids(scorer):
    _, _, phone_ids, phone_mask = (batch[0] for batch in scorer.model.last_inputs)
    assert [VOCABULARY[phone_id] for phone_id in phone_ids] == ["s", "tr", "iy", "t"] + ["<pad>"] * 12
    assert phone_mask.tolist() == [1] * 4 + [0] * 12


@pytest.mark.model
@pytest.mark.usefixtures("street_score")
def test_wavlm_scorer_passes_trimmed_padded_and_standardised_waveform(scorer):
    waveform, waveform_mask, _, _ = (batch[0] for batch in scorer.model.last_inputs)
    assert len(waveform) == waveform_mask.sum()
    assert 4000 < len(waveform) - 2 * PADDING_SAMPLE_COUNT < 16_000
    assert [waveform.mean(), waveform.std()] == pytest.approx([0, 1], abs=1e-3)
    padding_deviations = [waveform[:PADDING_SAMPLE_COUNT].std(), waveform[-PADDING_SAMPLE_COUNT:].std()]
    assert padding_deviations == pytest.approx([0, 0], abs=1e-3)


@pytest.mark.model
def test_wavlm_scorer_clamps_scores(street_score):
    assert all(0 <= result.score <= 100 for result in (street_score, *street_score.phones))


@pytest.mark.model
def test_wavlm_scorer_rejects_more_than_sixteen_phones(scorer, synthesise):
    with pytest.raises(InputError, match="more than 16 sounds"):
        sikia.score("long", synthesise("street"), "M AA " * 9, scorer)


@pytest.mark.model
def test_wavlm_scorer_rejects_word_longer_than_max_duration(scorer):
    with pytest.raises(InputError, match=r"2\.5 seconds"):
        sikia.score("street", generate_tone(duration_s=3).pad_silence(1, 1), scorer=scorer)


@pytest.mark.parametrize(
    ("word", "expected_phones"),
    [("teacher", "t iy ch ax"), ("door", "d ao"), ("birds", "b er dz"), ("chair", "ch ar"), ("ear", "ir")],
)
def test_to_wavlm_phones_produces_variant_of_model_training_labels(word, expected_phones):
    assert tuple(expected_phones.split()) in map(to_wavlm_phones, build_word_prompt(word).pronunciations)
