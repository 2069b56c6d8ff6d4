"""Records shared by the ASR implementations."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from sikia.backends.audio import Audio

# The length of Whisper's input window, also used as the chunk length of CTC models.
ASR_WINDOW_S = 30
GPU_BATCH_SIZE = 16
CPU_BATCH_SIZE = 4


@dataclass(frozen=True)
class Transcript:
    """An ASR hypothesis for one clip."""

    text: str
    is_hallucination: Annotated[bool, Field(alias="looped")] = False
    """Whether decoding fell into a repetition loop, so that `text` is unrelated to the audio.

    The alias is the key in cached transcripts.
    """


@dataclass(frozen=True)
class Transcriber:
    """A loaded model's inference function, which takes 16 kHz clips, and its preferred batch size."""

    transcribe: Callable[[Sequence[Audio]], list[Transcript]]
    batch_size: int
