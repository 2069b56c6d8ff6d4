"""Conversion of normalised text to Orpheus prompts that fit the model's reliable input length."""

from collections.abc import Callable

from sikia.backends.text.chunking import split_into_chunks
from sikia.backends.text.types import PhonemisedText, SpeechUnit, Word, join_units
from sikia.backends.tts.orpheus.tokens import MAX_TEXT_TOKEN_COUNT, build_prompt


def build_text_prompts(
    phonemised_text: PhonemisedText, speaker: str, tokenise: Callable[[str], list[int]]
) -> list[list[int]]:
    """Return prompts of the form "speaker: text", each with up to `MAX_TEXT_TOKEN_COUNT` text tokens.

    Consecutive sentences share a prompt while they fit, since the model was trained on whole verses. An empty `speaker`
    omits the tag, as single-speaker models expect.
    """
    speaker_tag = f"{speaker}:" if speaker else ""

    def tokenise_with_tag(text: str) -> list[int]:
        # Without final punctuation, the model may speak the text twice.
        if text[-1].isalpha():
            text += "."
        return tokenise(f"{speaker_tag} {text}" if speaker else text)

    def count_tokens(unit: SpeechUnit) -> int:
        return len(tokenise(f" {unit.text}" if isinstance(unit, Word) else unit.text))

    text_ids = tokenise_with_tag(phonemised_text.spoken)
    if len(text_ids) <= MAX_TEXT_TOKEN_COUNT:
        return [build_prompt(text_ids)]

    # One token is reserved for the added full stop.
    max_chunk_token_count = MAX_TEXT_TOKEN_COUNT - len(tokenise(speaker_tag)) - 1
    texts: list[str] = []
    for chunk in split_into_chunks(phonemised_text.units, count_tokens, max_chunk_token_count):
        text = join_units(chunk, "text")
        if texts and len(tokenise_with_tag(f"{texts[-1]} {text}")) <= MAX_TEXT_TOKEN_COUNT:
            text = f"{texts.pop()} {text}"
        texts.append(text)
    return [build_prompt(tokenise_with_tag(text)) for text in texts]
