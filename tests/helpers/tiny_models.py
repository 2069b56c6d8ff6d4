"""Small models with random weights, in the real architectures and file layouts, built by their reference libraries.

torch and transformers are imported inside the functions, so that test collection stays fast.
"""

import json
import shutil
import zlib
from pathlib import Path

import numpy as np

SNAC_24KHZ_CONFIG = {
    "sampling_rate": 24000,
    "encoder_dim": 48,
    "encoder_rates": [2, 4, 8, 8],
    "decoder_dim": 1024,
    "decoder_rates": [8, 8, 4, 2],
    "attn_window_size": None,
    "codebook_size": 4096,
    "codebook_dim": 8,
    "vq_strides": [4, 2, 1],
    "noise": True,
    "depthwise": True,
}
# The config and weight shapes of a small Coqui VITS, and coqui-tts's output for `generate_coqui_weights`.
# benchmarks/baselines/coqui.py writes the directory.
VOICELK_FIXTURE_DIRECTORY = Path(__file__).parents[1] / "backends/tts/voicelk"

# Orpheus's token ids, copied from its model card, so that they are independent of the code under test.
ORPHEUS_VOCABULARY_SIZE = 156_940
BEGIN_OF_TEXT_ID = 128_000
END_OF_TEXT_ID = 128_009
FIRST_CUSTOM_TOKEN_ID = 128_256
START_OF_SPEECH_ID = 128_257
END_OF_SPEECH_ID = 128_258
START_OF_HUMAN_ID = 128_259
END_OF_HUMAN_ID = 128_260
START_OF_AI_ID = 128_261
PAD_ID = 128_263
FIRST_AUDIO_TOKEN_ID = 128_266
LLAMA_TRAINING_STEP_COUNT = 250


def randomise_weights(model, scale=0.3):
    """Add seeded noise to every parameter. A zero-initialised layer would hide a weight that is mapped wrongly."""
    import torch

    torch.manual_seed(0)
    with torch.no_grad():
        for parameter in model.parameters():
            fan_in = parameter[0].numel()
            parameter += torch.randn_like(parameter) * scale / fan_in**0.5 * (0.3 if parameter.ndim == 1 else 1)
    return model.eval()


def generate_coqui_weights(shapes):
    """Return a Coqui VITS state dict for `shapes`, seeded by weight name and scaled to give realistic durations."""
    import torch

    state_dict = {}
    for name, shape in shapes.items():
        values = np.random.default_rng(zlib.crc32(name.encode())).normal(size=shape)
        if name.endswith(("gamma", "original0")):  # The gains of layer and weight normalisation.
            values = 0.7 + 0.1 * values
        else:
            values *= 0.5 / np.prod(shape[1:]) ** 0.5 if len(shape) > 2 else 0.1
        if name.endswith("translation"):
            values -= 0.5
        state_dict[name] = torch.tensor(values, dtype=torch.float32)
    return state_dict


def create_voicelk_directory(parent, checkpoint="best_model.pth", gain=1.0):
    """Add `checkpoint` to the Coqui model directory `parent`/voicelk. `gain` scales the output layer."""
    import torch

    model_directory = shutil.copytree(VOICELK_FIXTURE_DIRECTORY, parent / "voicelk", dirs_exist_ok=True)
    state_dict = generate_coqui_weights(json.loads((model_directory / "shapes.json").read_text()))
    state_dict["waveform_decoder.conv_post.weight"] *= gain
    torch.save({"model": state_dict, "step": 1}, model_directory / checkpoint)
    return model_directory


def create_mms_recogniser(model_directory):
    """Write an ASR model laid out like facebook/mms-1b-all. It transcribes all English as "e" and Swahili as "s"."""
    from safetensors.torch import save_file
    from transformers import Wav2Vec2Config, Wav2Vec2FeatureExtractor, Wav2Vec2ForCTC

    architecture = {
        "hidden_size": 16,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "intermediate_size": 16,
        "conv_dim": [8] * 7,
        "adapter_attn_dim": 4,
        "do_stable_layer_norm": True,
        "feat_extract_norm": "layer",
    }
    special_tokens = ["<pad>", "<s>", "</s>", "<unk>", "|"]
    tokens_by_lang = {"swh": [*special_tokens, "a", "s"], "eng": [*special_tokens, "e"]}
    model_directory.mkdir()
    for lang, tokens in tokens_by_lang.items():
        model = Wav2Vec2ForCTC(Wav2Vec2Config(vocab_size=len(tokens), **architecture))
        model.lm_head.bias.data[-1] = 100
        adapter_weights = {name: weight.data for name, weight in model._get_adapters().items()}
        save_file(adapter_weights, model_directory / f"adapter.{lang}.safetensors")
    model.save_pretrained(model_directory)
    vocabularies = {lang: _build_vocabulary(tokens) for lang, tokens in tokens_by_lang.items()}
    (model_directory / "vocab.json").write_text(json.dumps(vocabularies))
    tokeniser_config = {"tokenizer_class": "Wav2Vec2CTCTokenizer", "target_lang": "eng"}
    (model_directory / "tokenizer_config.json").write_text(json.dumps(tokeniser_config))
    Wav2Vec2FeatureExtractor(return_attention_mask=True).save_pretrained(model_directory)
    return model_directory


def create_mms_voice(model_directory):
    """Write a Swahili transformers VITS model with grapheme input, and return the model and its tokeniser."""
    from transformers import VitsConfig, VitsModel, VitsTokenizer

    graphemes = "k_'- abcdefghijlmnoprstuvwyz"
    config = VitsConfig(
        vocab_size=len(graphemes),
        hidden_size=16,
        flow_size=16,
        ffn_dim=16,
        num_hidden_layers=2,
        upsample_initial_channel=32,
    )
    model = randomise_weights(VitsModel(config))
    model.decoder.conv_post.weight.data /= 100  # Unscaled random weights would saturate nearly every sample.
    model.save_pretrained(model_directory)
    (model_directory / "vocab.json").write_text(json.dumps(_build_vocabulary(graphemes)))
    tokeniser = VitsTokenizer(model_directory / "vocab.json", pad_token="k", language="swh", phonemize=False)
    tokeniser.save_pretrained(model_directory)
    return model, tokeniser


def create_multi_speaker_piper_voice(model_path, template_path):
    """Export a three-speaker model with Piper's code and export arguments, and the config of `template_path`."""
    import torch
    from piper_tts.train.vits.models import SynthesizerTrn

    model = SynthesizerTrn(
        n_vocab=256,
        spec_channels=9,
        segment_size=8,
        inter_channels=16,
        hidden_channels=16,
        filter_channels=16,
        n_heads=2,
        n_layers=2,
        kernel_size=3,
        p_dropout=0,
        resblock="2",
        resblock_kernel_sizes=(3, 5),
        resblock_dilation_sizes=((1, 2), (2, 6)),
        upsample_rates=(8, 8, 4),
        upsample_initial_channel=32,
        upsample_kernel_sizes=(16, 16, 8),
        n_speakers=3,
        gin_channels=8,
    )
    randomise_weights(model, scale=0.1).dec.remove_weight_norm()
    model.forward = lambda ids, lengths, scales, sid: model.infer(ids, lengths, sid, *scales)[0].unsqueeze(1)
    torch.onnx.export(
        model,
        (torch.randint(256, (1, 50)), torch.tensor([50]), torch.tensor([0.667, 1.0, 0.8]), torch.tensor([0])),
        model_path,
        input_names=["input", "input_lengths", "scales", "sid"],
        output_names=["output"],
        dynamic_axes={"input": {0: "batch", 1: "phonemes"}, "input_lengths": {0: "batch"}, "output": {2: "time"}},
        opset_version=15,
        dynamo=False,
    )
    _copy_piper_config(template_path, model_path, num_speakers=3, speaker_id_map={"amani": 0, "baraka": 1, "0": 2})


def create_relabelled_piper_voice(model_path, template_path, lang):
    """Copy the voice at `template_path` and declare its language as `lang`. All Piper voices share one symbol table."""
    model_path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(template_path, model_path)
    _copy_piper_config(template_path, model_path, espeak={"voice": lang}, language={"family": lang})
    return str(model_path)


def create_snac_directory(model_directory):
    """Write a SNAC codec laid out like hubertsiuzdak/snac_24khz."""
    import torch

    from sikia.backends.tts.orpheus.snac_decoder import SNAC

    torch.manual_seed(0)
    model_directory.mkdir()
    (model_directory / "config.json").write_text(json.dumps(SNAC_24KHZ_CONFIG))
    torch.save(SNAC(**SNAC_24KHZ_CONFIG).state_dict(), model_directory / "pytorch_model.bin")
    return model_directory


def create_orpheus_tokeniser():
    """Return a byte-level tokeniser without merges, whose control tokens have Orpheus's ids."""
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import PreTrainedTokenizerFast

    byte_tokens = sorted(pre_tokenizers.ByteLevel.alphabet())
    filler_tokens = [f"<unused{token_id}>" for token_id in range(len(byte_tokens), FIRST_CUSTOM_TOKEN_ID)]
    control_tokens = [f"<custom_token_{index}>" for index in range(FIRST_AUDIO_TOKEN_ID - FIRST_CUSTOM_TOKEN_ID)]
    tokeniser = Tokenizer(models.BPE(_build_vocabulary([*byte_tokens, *filler_tokens, *control_tokens]), []))
    tokeniser.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokeniser.add_special_tokens(control_tokens)
    return PreTrainedTokenizerFast(tokenizer_object=tokeniser)


def create_llama(hidden_size=64, layer_count=2):
    """Return an untrained Llama with Orpheus's vocabulary."""
    import torch
    from transformers import LlamaConfig, LlamaForCausalLM

    torch.manual_seed(0)
    config = LlamaConfig(
        vocab_size=ORPHEUS_VOCABULARY_SIZE,
        tie_word_embeddings=True,
        hidden_size=hidden_size,
        intermediate_size=2 * hidden_size,
        num_hidden_layers=layer_count,
        num_attention_heads=hidden_size // 32,
        num_key_value_heads=max(1, hidden_size // 96),
        bos_token_id=BEGIN_OF_TEXT_ID,
        eos_token_id=END_OF_SPEECH_ID,
        pad_token_id=PAD_ID,
    )
    return LlamaForCausalLM(config)


def frames_to_token_ids(frames):
    """Flatten SNAC `frames` of seven codes to Orpheus token ids. Each position in a frame has its own id range."""
    codebook_size = SNAC_24KHZ_CONFIG["codebook_size"]
    return [FIRST_AUDIO_TOKEN_ID + codebook_size * index + code for frame in frames for index, code in enumerate(frame)]


def train_llama(frames_by_text, tokeniser):
    """Return a Llama that is overfitted to complete the prompt of each text in `frames_by_text` with its frames."""
    import torch

    examples = []
    for text, frames in frames_by_text.items():
        text_ids = tokeniser.encode(f"openbible_swa_0001: {text}")
        prompt = [START_OF_HUMAN_ID, BEGIN_OF_TEXT_ID, *text_ids, END_OF_TEXT_ID, END_OF_HUMAN_ID]
        completion = [START_OF_AI_ID, START_OF_SPEECH_ID, *frames_to_token_ids(frames), END_OF_SPEECH_ID]
        examples.append((prompt, completion))

    model = create_llama()
    embedding_table = model.get_input_embeddings().weight.requires_grad_(False)
    # Only the embeddings of the examples' tokens are trained. The others keep small norms, and so low logits.
    trained_ids = torch.tensor(
        sorted({token_id for prompt, completion in examples for token_id in prompt + completion})
    )
    embeddings = torch.nn.Parameter(torch.nn.functional.normalize(embedding_table[trained_ids]))
    layer_parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimiser = torch.optim.Adam([embeddings, *layer_parameters], lr=4e-3)
    for _ in range(LLAMA_TRAINING_STEP_COUNT):
        optimiser.zero_grad()
        for prompt, completion in examples:
            indices = torch.searchsorted(trained_ids, torch.tensor(prompt + completion))
            hidden_states = model.model(inputs_embeds=embeddings[indices[:-1]][None]).last_hidden_state
            logits = hidden_states[0, len(prompt) - 1 :] @ embeddings.T
            torch.nn.functional.cross_entropy(logits, indices[len(prompt) :]).backward()
        optimiser.step()
    embedding_table[trained_ids] = embeddings.detach()
    return model.eval()


def _build_vocabulary(tokens):
    return {token: token_id for token_id, token in enumerate(tokens)}


def _copy_piper_config(template_path, model_path, **overrides):
    config = json.loads(Path(f"{template_path}.json").read_text())
    Path(f"{model_path}.json").write_text(json.dumps(config | overrides))
