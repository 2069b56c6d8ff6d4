"""The token ids, prompt format, output grammar and sampling defaults of Orpheus, from its model card.

The model generates frames of `SLOT_COUNT` tokens. Each slot of a frame has its own range of `CODEBOOK_SIZE` token ids,
and `END_OF_SPEECH_ID` is legal only between frames.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from sikia.backends.errors import ModelError, SynthesisError

BEGIN_OF_TEXT_ID = 128000
END_OF_TEXT_ID = 128009
START_OF_SPEECH_ID = 128257
END_OF_SPEECH_ID = 128258
START_OF_HUMAN_TURN_ID = 128259
END_OF_HUMAN_TURN_ID = 128260
START_OF_MODEL_TURN_ID = 128261
PAD_ID = 128263
FIRST_AUDIO_TOKEN_ID = 128266

CODEBOOK_SIZE = 4096
SLOT_COUNT = 7
MIN_VOCABULARY_SIZE = FIRST_AUDIO_TOKEN_ID + SLOT_COUNT * CODEBOOK_SIZE

# The model card reports silently shortened speech above this length.
MAX_TEXT_TOKEN_COUNT = 100
# The longest training clips were 30 s, and a frame is 85 ms.
MAX_FRAME_COUNT = 352
# Speech takes about three frames per text token.
MAX_FRAMES_PER_PROMPT_TOKEN = 7
MARGIN_FRAME_COUNT = 20

type Frame = tuple[int, ...]
"""One SNAC code in [0, `CODEBOOK_SIZE`) per slot."""


@dataclass(frozen=True)
class SamplingParameters:
    """Sampling settings, with the meaning that they have in `transformers`. The field names are voice settings."""

    temperature: float = 0.4
    """0 selects greedy decoding."""
    top_p: float = 0.95
    repetition_penalty: float = 1.1
    top_k: int = 50
    """0 disables top-k. `transformers` applies 50 by default, so the model card's results probably include it."""


def build_prompt(text_ids: Sequence[int]) -> list[int]:
    """Wrap `text_ids` in the control tokens of a human turn, and open the model's turn.

    The last two ids are the only legal start of the model's output, so they are supplied and not sampled.
    """
    for token_id in text_ids:
        if not 0 <= token_id < BEGIN_OF_TEXT_ID:
            raise ModelError(
                f"Text token ids must be in [0, {BEGIN_OF_TEXT_ID}), got {token_id}. Use the model's own tokenizer."
            )
    human_turn = [START_OF_HUMAN_TURN_ID, BEGIN_OF_TEXT_ID, *text_ids, END_OF_TEXT_ID, END_OF_HUMAN_TURN_ID]
    return [*human_turn, START_OF_MODEL_TURN_ID, START_OF_SPEECH_ID]


def get_max_frame_count(prompt_ids: Sequence[int]) -> int:
    """Return the number of frames after which generation for `prompt_ids` is taken to be looping."""
    return min(MAX_FRAME_COUNT, MARGIN_FRAME_COUNT + MAX_FRAMES_PER_PROMPT_TOKEN * len(prompt_ids))


def get_first_token_id(slot: int) -> int:
    """Return the token id of code 0 in `slot`."""
    return FIRST_AUDIO_TOKEN_ID + slot * CODEBOOK_SIZE


def create_truncation_error() -> SynthesisError:
    return SynthesisError(
        "The speech was cut off: the model reached its token limit without an end-of-speech token. Try another seed.",
        "no_clean_stop",
    )


def parse_frames(token_ids: Sequence[object]) -> list[Frame]:
    """Convert a server's `token_ids`, without the end-of-speech token, to frames.

    Raises `SynthesisError` if any id is illegal in its slot. Clamping or skipping ids would hide grammar errors.
    """
    codes = [
        token_id - get_first_token_id(index % SLOT_COUNT) if type(token_id) is int else -1
        for index, token_id in enumerate(token_ids)
    ]
    if not codes or len(codes) % SLOT_COUNT or any(not 0 <= code < CODEBOOK_SIZE for code in codes):
        raise SynthesisError(
            "The server's response is not whole frames of audio codes. Check that it serves an Orpheus model.",
            "grammar",
        )
    return [tuple(codes[start : start + SLOT_COUNT]) for start in range(0, len(codes), SLOT_COUNT)]
