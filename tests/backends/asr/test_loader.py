import shutil
from dataclasses import replace

import pytest

import sikia
from sikia.backends.asr import loader
from sikia.backends.asr.loader import find_recogniser_checkpoint, load_recogniser
from sikia.backends.audio import concatenate_audio
from sikia.backends.config import Config
from sikia.backends.errors import InputError, ModelError
from sikia.backends.evaluation.result_cache import ResultCache, transcribe_with_cache
from tests.helpers.factories import generate_tone

WHISPER_TINY = "openai/whisper-tiny"
WAV2VEC2 = "facebook/wav2vec2-base-960h"
KEYWORDS = ["apples", "tickets", "money", "letters", "flowers", "pictures"]


@pytest.fixture
def isolated_model_config(config, tmp_path):
    """Keeps the conversions of temporary models out of the shared cache."""
    return replace(config.models, cache_directory=tmp_path / "cache")


@pytest.fixture(scope="module")
def keyword_clips():
    """One sentence per keyword, each followed by five seconds of silence."""
    return [sikia.speak(f"She brought the {keyword} home.", "en").pad_silence(0, 5) for keyword in KEYWORDS]


@pytest.fixture(scope="module", params=[WHISPER_TINY, WAV2VEC2])
def mixed_length_transcripts(request, keyword_clips):
    """The transcripts of one batch: a short clip, a clip longer than the ASR window, and another short clip."""
    long_clip = concatenate_audio(keyword_clips)
    assert long_clip.duration_s > 35
    recogniser = load_recogniser(request.param, "en", Config.from_environment().models)
    return [transcript.text for transcript in recogniser.transcribe([keyword_clips[0], long_clip, keyword_clips[1]])]


@pytest.fixture
def local_whisper(config, tmp_path):
    """whisper-tiny as a PyTorch model, and a copy of its directory without weights."""
    from transformers import WhisperForConditionalGeneration

    source = find_recogniser_checkpoint(WHISPER_TINY, "en", config.models).directory
    directory = shutil.copytree(source, tmp_path / "whisper", ignore=shutil.ignore_patterns("*.safetensors"))
    return WhisperForConditionalGeneration.from_pretrained(source), directory


@pytest.fixture(scope="module")
def mms_directory(tmp_path_factory):
    """An MMS model whose Swahili adapter outputs "s" and whose English adapter outputs "e"."""
    from tests.helpers.tiny_models import create_mms_recogniser

    return str(create_mms_recogniser(tmp_path_factory.mktemp("mms") / "model"))


@pytest.mark.model
def test_transcribe_covers_clip_longer_than_window(mixed_length_transcripts):
    _, long_text, _ = mixed_length_transcripts
    assert [keyword for keyword in KEYWORDS if keyword[:5] not in long_text] == []


@pytest.mark.model
def test_transcribe_keeps_batched_clips_separate(mixed_length_transcripts):
    first_text, _, last_text = mixed_length_transcripts
    assert "apples" in first_text
    assert "tickets" in last_text
    assert "apples" not in last_text


@pytest.mark.model
def test_openai_whisper_decodes_sinhala_as_swahili(config, monkeypatch):
    from faster_whisper.tokenizer import Tokenizer

    decoded_languages = []
    initialise_tokenizer = Tokenizer.__init__

    def record_language(tokenizer, *arguments, **options):
        initialise_tokenizer(tokenizer, *arguments, **options)
        decoded_languages.append(tokenizer.language_code)

    monkeypatch.setattr(Tokenizer, "__init__", record_language)
    recogniser = load_recogniser(WHISPER_TINY, "si", config.models)
    recogniser.transcribe([generate_tone()])
    assert set(decoded_languages) == {"sw"}
    assert recogniser.use_broad_phones


@pytest.mark.model
def test_load_recogniser_rejects_ctc_model_in_other_script(config):
    with pytest.raises(InputError, match="not in the script of lang 'si'"):
        load_recogniser(WAV2VEC2, "si", config.models)


@pytest.mark.model
def test_load_recogniser_reloads_replaced_pytorch_weights(
    local_whisper, keyword_clips, isolated_model_config, tmp_path
):
    import torch

    model, directory = local_whisper

    def save_and_transcribe():
        torch.save(model.state_dict(), directory / "pytorch_model.bin")
        recogniser = load_recogniser(str(directory), "en", isolated_model_config)
        return transcribe_with_cache(recogniser, keyword_clips[:1], ResultCache(tmp_path))[0].text

    assert "apples" in save_and_transcribe()
    model.model.encoder.conv1.weight.data.zero_()  # The encoder now ignores its input.
    assert "apples" not in save_and_transcribe()


@pytest.mark.model
def test_find_checkpoint_lists_every_weight_shard(local_whisper, config):
    model, directory = local_whisper
    model.save_pretrained(directory, max_shard_size="100MB")
    shards = sorted(directory.glob("model-*.safetensors"))
    assert len(shards) > 1
    assert find_recogniser_checkpoint(str(directory), "en", config.models).files == (directory / "config.json", *shards)


@pytest.mark.model
@pytest.mark.parametrize(("lang", "expected"), [("sw", "s"), ("en", "e")])
def test_mms_uses_adapter_of_language(mms_directory, isolated_model_config, lang, expected):
    (transcript,) = load_recogniser(mms_directory, lang, isolated_model_config).transcribe([generate_tone()])
    assert transcript.text == expected


@pytest.mark.model
def test_mms_rejects_language_without_adapter(mms_directory, isolated_model_config):
    with pytest.raises(InputError, match="no adapter for lang 'si'"):
        load_recogniser(mms_directory, "si", isolated_model_config)


def test_load_recogniser_reports_corrupt_config(config, tmp_path):
    (tmp_path / "model.safetensors").touch()
    (tmp_path / "config.json").write_text("{")
    with pytest.raises(ModelError, match="corrupt"):
        load_recogniser(str(tmp_path), "en", config.models)


def test_load_recogniser_does_not_report_memory_error_as_corruption(config, monkeypatch):
    def raise_memory_error(*_):
        raise MemoryError

    monkeypatch.setattr(loader, "find_recogniser_checkpoint", raise_memory_error)
    with pytest.raises(MemoryError):
        load_recogniser(WHISPER_TINY, "en", config.models)
