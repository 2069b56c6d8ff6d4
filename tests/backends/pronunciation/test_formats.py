"""The public score JSON, and the tensor names of the shipped ONNX heads."""

import json

import pytest

from sikia.backends.pronunciation.heads import ASSETS_DIRECTORY, load_heads
from sikia.backends.pronunciation.types import (
    Correction,
    PhoneScore,
    PhraseScore,
    Stress,
    WordInPhrase,
    WordScore,
    score_to_dict,
)

RECOGNISER_SIGNATURE = (["encoder_features"], ["discriminative_log_probs", "accent_robust_log_probs"])
DETECTOR_SIGNATURE = (
    ["edit_features", "edit_flags", "canonical_phone_ids", "realised_phone_ids", "utterance_embedding"],
    ["edit_probabilities"],
)
# The input and output names of each head. `heads.py` unpacks the outputs by position.
HEAD_SIGNATURES = {
    "word_phone_recogniser": RECOGNISER_SIGNATURE,
    "phrase_phone_recogniser": RECOGNISER_SIGNATURE,
    "word_mispronunciation_detector": DETECTOR_SIGNATURE,
    "phrase_mispronunciation_detector": DETECTOR_SIGNATURE,
    "word_score_regressor": (
        ["substitution_llrs", "utterance_embedding", "phone_features", "canonical_phone_ids"],
        ["word_score", "phone_scores", "other_word_probability"],
    ),
    "phrase_score_regressor": (
        ["substitution_llrs", "phone_features", "canonical_phone_ids", "utterance_embedding", "word_phone_mask"],
        ["phrase_score", "word_scores", "phone_scores", "other_word_probabilities"],
    ),
    "stress_classifier": (["vowel_embeddings", "vowel_features"], ["stress_probabilities"]),
}


def round_trip_json(result):
    return json.loads(json.dumps(score_to_dict(result)))


def test_score_to_dict_preserves_word_json():
    correction = Correction(0, "ɹ", "Tip.", None, "r", "river", "river", "R IH1 V ER0")
    stress = Stress(("liv", "er"), 0, None)
    result = WordScore("liver", 70, (PhoneScore("L", 40, "l", "l"),), False, correction, "mistake", stress)
    assert round_trip_json(result) == {
        "word": "liver",
        "score": 70,
        "phones": [{"phone": "L", "score": 40, "ipa": "l", "letters": "l"}],
        "guessed": False,
        "correction": {
            "position": 0,
            "sounded_like": "ɹ",
            "tip": "Tip.",
            "added_at": None,
            "letters": "r",
            "example": "river",
            "heard_word": "river",
            "heard_phones": "R IH1 V ER0",
        },
        "verdict": "mistake",
        "stress": {"syllables": ["liv", "er"], "expected": 0, "heard": None},
    }


def test_score_to_dict_preserves_phrase_json():
    word = WordInPhrase("go", 95, (), False, None, "well said", skipped=False, start_s=0.5, end_s=0.9)
    assert round_trip_json(PhraseScore("Go on", 48, (word,))) == {
        "text": "Go on",
        "score": 48,
        "words": [
            {
                "word": "go",
                "score": 95,
                "phones": [],
                "guessed": False,
                "correction": None,
                "verdict": "well said",
                "skipped": False,
                "start_s": 0.5,
                "end_s": 0.9,
            }
        ],
    }


@pytest.mark.parametrize("head_name", HEAD_SIGNATURES)
def test_shipped_head_has_expected_tensor_names(head_name):
    session = getattr(load_heads(ASSETS_DIRECTORY), head_name)
    input_names = [tensor.name for tensor in session.get_inputs()]
    output_names = [tensor.name for tensor in session.get_outputs()]
    assert (input_names, output_names) == HEAD_SIGNATURES[head_name]
