"""Names that other programs, stored studies and shipped weights depend on. Expected values are from release 4350039."""

import json

import numpy as np
import pytest
from pydantic import TypeAdapter

from sikia.backends.text.english import g2p as english_g2p
from sikia.backends.text.g2p_model import INPUT_NAME, OUTPUT_NAME, load_g2p_model
from sikia.backends.text.lexicon import Lexicon
from sikia.backends.text.singlish import language_id, transliteration
from sikia.backends.text.sinhala import g2p as sinhala_g2p
from sikia.backends.text.types import Word

# The `lexicon` field of `studies.contents`.
STORED_LEXICON = {
    "xiaomi": "shaomi",
    "kbc": {"text": "KBC", "lang": "sw", "phones": ["k", "ˈa"], "guessed": False, "dictated": True},
    "blorf": {"text": "blorf", "lang": "en", "phones": ["b"], "guessed": True, "dictated": False},
}
LEXICON = {
    "xiaomi": "shaomi",
    "kbc": Word.from_explicit_phones("KBC", "sw", ["k", "ˈa"]),
    "blorf": Word("blorf", "en", ("b",), is_oov=True),
}


def test_read_command_prints_documented_json(cli):
    result = cli("read", "--lang", "sw", "--json", "watu 2 😀")
    assert json.loads(result.stdout) == {
        "text": "watu 2 😀",
        "spoken": "watu wawili",
        "ipa": "wˈatu wawˈili",
        "unread": ["😀"],
    }


def test_lexicon_serialises_with_stored_field_names():
    assert json.loads(TypeAdapter(Lexicon).dump_json(LEXICON)) == STORED_LEXICON


def test_lexicon_deserialises_from_stored_field_names():
    assert TypeAdapter(Lexicon).validate_json(json.dumps(STORED_LEXICON)) == LEXICON


@pytest.mark.parametrize(
    "model_path",
    [english_g2p.MODEL_PATH, sinhala_g2p.MODEL_PATH, transliteration.MODEL_PATH],
    ids=lambda path: path.parent.name,
)
def test_g2p_model_has_expected_tensor_and_metadata_names(model_path):
    session = load_g2p_model(model_path).session
    assert [tensor.name for tensor in session.get_inputs()] == [INPUT_NAME] == ["symbols"]
    assert [tensor.name for tensor in session.get_outputs()] == [OUTPUT_NAME] == ["odds"]
    assert session.get_modelmeta().custom_metadata_map.keys() == {"symbols", "chunks"}


def test_trigram_file_has_one_table_per_language():
    with np.load(language_id.TRIGRAMS_PATH) as trigram_file:
        shapes = {key: table.shape for key, table in trigram_file.items()}
    assert shapes == {"english": (27, 27, 27), "romanised": (27, 27, 27)}
