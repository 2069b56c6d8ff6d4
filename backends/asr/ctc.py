"""CTC speech recognition (wav2vec 2.0, XLS-R, MMS) through the transformers pipeline."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

from sikia.backends.asr.types import ASR_WINDOW_S, GPU_BATCH_SIZE, Transcriber, Transcript
from sikia.backends.audio import Audio
from sikia.backends.errors import InputError

EDGE_PADDING_S = 0.1
# A vocabulary that contains this letter is taken to be in Sinhala script.
SINHALA_LETTER_KA = "ක"


def load_ctc_model(model_directory: Path, adapter: str | None, lang: str) -> Transcriber:
    """Load a CTC model, with its MMS language `adapter` if given.

    Raises:
        InputError: The model's vocabulary is not in the script of `lang`.
    """
    import torch
    from transformers import pipeline

    has_gpu = torch.cuda.is_available()
    asr_pipeline = cast(Any, pipeline)(
        "automatic-speech-recognition",
        str(model_directory),
        device="cuda" if has_gpu else "cpu",
        chunk_length_s=ASR_WINDOW_S,  # Longer clips are decoded in overlapping chunks.
    )
    if adapter:
        asr_pipeline.tokenizer.set_target_lang(adapter)
        asr_pipeline.model.load_adapter(adapter)
    if (lang == "si") != (SINHALA_LETTER_KA in asr_pipeline.tokenizer.get_vocab()):
        raise InputError(
            f"The recogniser's vocabulary is not in the script of lang {lang!r}. "
            "Choose a recogniser that was trained on that language."
        )
    # Without an attention mask, the padding of a batch would affect the transcripts.
    batch_size = GPU_BATCH_SIZE if has_gpu and asr_pipeline.feature_extractor.return_attention_mask else 1

    def transcribe(clips: Sequence[Audio]) -> list[Transcript]:
        waveforms = [clip.pad_silence(EDGE_PADDING_S, EDGE_PADDING_S).samples for clip in clips]
        outputs = asr_pipeline(waveforms, batch_size=batch_size)
        return [Transcript(output["text"].lower().strip()) for output in outputs]

    return Transcriber(transcribe, batch_size)
