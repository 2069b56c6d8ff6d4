"""The functions that `import sikia` exports.

Each reads its `Config` from the environment, and imports its backend when it is called, so that `read` loads no
speech model and no pandas.
"""

# Annotations stay strings, because `inspect.signature` cannot evaluate names that only the type checker imports.
from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from sikia.backends.config import DEFAULT_SEED, Config

if TYPE_CHECKING:
    import pandas as pd

    from sikia.backends.audio import Audio
    from sikia.backends.pronunciation.types import PhraseScore, Scorer, WordScore
    from sikia.backends.text.types import PhonemisedText
    from sikia.listening.analysis.summary import RatingSummary


def read(text: str, lang: str, lexicon: str | Path | None = None, plain_numbers: bool = False) -> PhonemisedText:
    """Normalise `text` and convert it to phones (G2P), without synthesising it.

    Args:
        text: The raw text.
        lang: "sw", "si" or "en".
        lexicon: A table of custom pronunciations, which override those of lexicon.csv in the data directory.
        plain_numbers: Turn off noun-class agreement of Swahili numerals.

    Returns:
        The normalised text as `spoken`, its phones as `ipa`, and the spans that cannot be pronounced as `unread`.

    Raises:
        SikiaError: `text` is empty, too long, or mostly unpronounceable.
    """
    from sikia.backends.text.frontend import phonemise_text
    from sikia.backends.text.lexicon import load_user_lexicon

    return phonemise_text(text, lang, load_user_lexicon(Config.from_environment(), lang, lexicon), plain_numbers)


def stream(
    text: str | PhonemisedText,
    lang: str,
    voice: str | None = None,
    seed: int = DEFAULT_SEED,
    speed: float = 1.0,
    ipa: bool = False,
) -> Iterator[Audio]:
    """Synthesise `text`, and yield audio chunks as they are generated.

    Args:
        text: Raw text, or the result of `read`.
        lang: "sw", "si" or "en".
        voice: A name from `sikia voices` or `sikia voices catalogue`, or None for the default voice of `lang`.
        seed: The random seed of a stochastic voice.
        speed: The speaking rate, relative to the voice's own.
        ipa: Pass `text` to the voice as IPA, bypassing the text front end.

    Returns:
        Chunks of mono float32 `samples`. A chunk may end inside a word, so play them without gaps.

    Raises:
        SikiaError: An argument is invalid, or the voice cannot be loaded.
    """
    from sikia.backends.tts.service import SpeechOptions, SynthesisService

    options = SpeechOptions(text, lang, voice_name=voice, seed=seed, speed=speed, is_ipa=ipa)
    return SynthesisService(Config.from_environment()).stream_text(options)


def speak(
    text: str | PhonemisedText,
    lang: str,
    voice: str | None = None,
    seed: int = DEFAULT_SEED,
    speed: float = 1.0,
    ipa: bool = False,
) -> Audio:
    """Synthesise `text`, and return the complete audio. The arguments are those of `stream`."""
    from sikia.backends.audio import concatenate_audio

    return concatenate_audio(list(stream(text, lang, voice, seed, speed, ipa)))


def score(
    word: str,
    audio: str | Path | bytes | Audio,
    phones: str | Sequence[str] | None = None,
    scorer: Scorer | None = None,
) -> WordScore | PhraseScore:
    """Score the pronunciation of an English word or phrase from 0 to 100.

    Args:
        word: The expected word, or a phrase of up to 20 words.
        audio: The recording: a path, the bytes of an audio file, or an `Audio`.
        phones: For one word, ARPAbet phones that replace the dictionary's.
        scorer: A scorer to use in place of the built-in goodness-of-pronunciation (GOP) scorer.

    Returns:
        A `WordScore` with a score per phone, or for a phrase a `PhraseScore` with one `WordScore` per word.

    Raises:
        SikiaError: The recording is silent, clipped, too short or not speech.
    """
    from sikia.backends.pronunciation.gop_scorer import GopScorer
    from sikia.backends.pronunciation.pipeline import score_recording

    return score_recording(scorer or GopScorer(Config.from_environment().models), word, audio, phones)


def summarise(
    ratings: pd.DataFrame | str | Path,
    columns: Mapping[str, str] | None = None,
    scores: Sequence[str] = (),
    scale: tuple[float, float] | str | None = None,
    margin: float | None = None,
    planned_listeners: int | None = None,
    threshold: float | None = None,
) -> RatingSummary:
    """Compute each system's mean and each pair's difference, with 95% confidence intervals.

    Args:
        ratings: A data frame, or a CSV, TSV or xlsx file, with listener, system, utterance and score columns.
        columns: Column names that are not detected, such as {"listener": "who"}.
        scores: The names of the score columns, if they are not detected.
        scale: The range of the scores, such as (0, 100) or "0-100", if it is not detected.
        margin: Test each pair for equivalence within this difference.
        planned_listeners: The number of listeners planned before the first rating. It selects the sequential analysis,
            which may be repeated as ratings arrive. Without it, the analysis is fixed-sample.
        threshold: For a yes/no question, the proportion of yes answers to test each system against.

    Returns:
        The data frames `systems`, `pairs` and `ranking`; and in a sequential analysis, the `stopping` advice.

    Raises:
        SikiaError: A column cannot be identified, or a score is invalid.
    """
    from sikia.listening.analysis.importers.loader import load_ratings
    from sikia.listening.analysis.summary import summarise_ratings

    loaded_ratings = load_ratings(ratings, columns, scores, scale)
    return summarise_ratings(loaded_ratings.apply_plan(planned_listeners, threshold), margin)
