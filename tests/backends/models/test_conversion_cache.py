import os
import shutil

import pytest

from sikia.backends.config import ModelConfig
from sikia.backends.models.conversion_cache import convert_and_cache_model, hash_file_contents


@pytest.fixture
def model_config(tmp_path):
    return ModelConfig(tmp_path / "cache")


@pytest.fixture
def weights_path(tmp_path):
    (tmp_path / "weights.bin").write_text("first")
    return tmp_path / "weights.bin"


def convert_by_copying(weights_path, model_config, name="model"):
    def copy_weights(output_directory):
        shutil.copy(weights_path, output_directory / "converted.bin")

    return convert_and_cache_model(name, [weights_path], copy_weights, model_config)


def test_convert_and_cache_model_reuses_entry_when_only_file_stats_change(weights_path, model_config):
    entry = convert_by_copying(weights_path, model_config)
    weights_path.chmod(0o400)
    os.utime(weights_path, (0, 0))
    assert convert_and_cache_model("model", [weights_path], lambda _: pytest.fail("converted"), model_config) == entry


def test_convert_and_cache_model_replaces_entry_when_content_changes(weights_path, model_config):
    old_entry = convert_by_copying(weights_path, model_config)
    weights_path.write_text("second")
    assert (convert_by_copying(weights_path, model_config) / "converted.bin").read_text() == "second"
    assert not old_entry.exists()


def test_convert_and_cache_model_evicts_entry_of_deleted_source(weights_path, model_config):
    old_entry = convert_by_copying(weights_path, model_config)
    convert_by_copying(weights_path.rename(weights_path.with_name("moved.bin")), model_config)
    assert not old_entry.exists()


def test_convert_and_cache_model_retains_entries_of_other_models(weights_path, model_config):
    other_path = weights_path.with_name("other.bin")
    other_path.write_text("other")
    entries = [
        convert_by_copying(weights_path, model_config),
        convert_by_copying(weights_path, model_config, name="variant"),
        convert_by_copying(other_path, model_config),
    ]
    assert [(entry / "converted.bin").read_text() for entry in entries] == ["first", "first", "other"]


def test_convert_and_cache_model_evicts_only_own_entries_of_previous_layout(weights_path, model_config):
    for name in ("model-0123456789abcdef", "other-0123456789abcdef", "model-notes"):
        (model_config.cache_directory / name).mkdir(parents=True)
    convert_by_copying(weights_path, model_config)
    remaining_names = {path.name for path in model_config.cache_directory.glob("*-*")}
    assert remaining_names == {"other-0123456789abcdef", "model-notes"}


def test_convert_and_cache_model_discards_interrupted_conversion(weights_path, model_config):
    def convert_partially(output_directory):
        (output_directory / "partial.bin").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        convert_and_cache_model("model", [weights_path], convert_partially, model_config)
    entry = convert_by_copying(weights_path, model_config)
    assert [path.name for path in entry.glob("*.bin")] == ["converted.bin"]


def test_hash_file_contents_is_equal_for_copies(weights_path, model_config):
    copy_path = weights_path.copy(weights_path.with_name("copy.bin"))
    assert hash_file_contents([copy_path], model_config) == hash_file_contents([weights_path], model_config)
