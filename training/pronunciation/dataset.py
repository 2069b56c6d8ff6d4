"""Loaders for the scorer's training and evaluation corpora, and their split by speaker and by word."""

import random
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from pathlib import Path
from typing import Literal

import numpy as np
import soundfile

from sikia.backends.audio import Audio
from sikia.backends.text.english.cmudict import Pronunciation, get_cmudict_pronunciations
from training.datasets import read_tsv_rows
from training.pronunciation.error_simulation import SimulatedError, is_vowel, list_learner_errors

SAMPLE_RATE_HZ = 16_000
# The context that is retained on each side of a word extracted from a sentence, and the silence that is then added.
WORD_MARGIN_S = 0.05
WORD_PADDING_S = 0.3
MAX_CHILD_AGE = 15
# Mean expert phone scores out of 100: nearly all experts accepted the phone, or most of them rejected it.
CORRECT_PHONE_THRESHOLD = 90
MISPRONOUNCED_PHONE_THRESHOLD = 30
HELD_OUT_LEARNER_COUNT = 25
HELD_OUT_STUDIO_SPEAKERS = ("F3", "M4")
CARRIER_WORDS = ("please", "select", "the", "word")
POCKETSPHINX_FRAME_RATE_HZ = 100

EMPTY_AUDIO = Audio(np.zeros(0, np.float32), SAMPLE_RATE_HZ)

# "child" and "adult" are speechocean762, "studio" is the Modified Rhyme Test, "home" is Speech Commands, and
# "synthetic" is the output of `synthetic_data`.
SpeakerGroup = Literal["child", "adult", "studio", "home", "synthetic"]
LEARNER_GROUPS = ("child", "adult")
NATIVE_GROUPS = ("home", "studio")
# A native recording is in "test" if both its speaker and its word are held out, and in "excluded" if only one is.
DataSplit = Literal["train", "test", "excluded"]
TsvRow = dict[str, str]


@dataclass(frozen=True)
class LabelledWord:
    """A recording of one word, with scores out of 100. Native and synthetic speech is labelled 100."""

    speaker: str
    group: SpeakerGroup
    split: DataSplit
    text: str
    phones: Pronunciation
    """The phones of the recording."""
    phone_scores: tuple[float, ...]
    score: float
    audio: Audio
    error: SimulatedError | None = None
    """Set if `phones` deliberately differs from the canonical pronunciation of `text`."""

    @property
    def is_correct(self) -> bool:
        return min(self.phone_scores) >= CORRECT_PHONE_THRESHOLD


@dataclass(frozen=True)
class TranscribedSentence:
    split: DataSplit
    words: list[str]
    audio: Audio


@dataclass(frozen=True)
class LabelledPhrase:
    """A recording of one or more words, with a score out of 100."""

    speaker: str
    group: SpeakerGroup
    split: DataSplit
    words: list[LabelledWord]
    """The labels only: the audio of each word is `EMPTY_AUDIO`."""
    score: float
    audio: Audio

    @property
    def phones(self) -> Pronunciation:
        return tuple(phone for word in self.words for phone in word.phones)


def load_learner_phrases(data_directory: Path) -> Iterator[LabelledPhrase]:
    """Yield speechocean762's sentences, with the experts' accuracy scores."""
    sentence_rows = read_tsv_rows(data_directory / "speechocean762" / "sentences.tsv")
    score_by_utterance = {row["utterance"]: 10 * float(row["accuracy"]) for row in sentence_rows}
    for split, word_rows, audio in _load_learner_utterances(data_directory):
        words = [replace(_extract_words([row], audio, split), audio=EMPTY_AUDIO) for row in word_rows]
        score = score_by_utterance[word_rows[0]["utterance"]]
        yield LabelledPhrase(words[0].speaker, words[0].group, split, words, score, audio)


def load_synthetic_phrases(synthetic_directory: Path) -> Iterator[LabelledPhrase]:
    """Yield the stress pairs and phrases that `synthetic_data` writes. A fifth of the voices are held out."""
    for path in sorted([*synthetic_directory.glob("stress/*.flac"), *synthetic_directory.glob("phrases/*.flac")]):
        voice, texts, pronunciations = path.stem.split("-")
        split: DataSplit = "test" if hash_to_bucket(voice, 5) == 0 else "train"
        words = [
            _build_native_word(voice, "synthetic", split, text, tuple(phones.split("_")), EMPTY_AUDIO)
            for text, phones in zip(texts.split("+"), pronunciations.split("+"), strict=True)
        ]
        yield LabelledPhrase(voice, "synthetic", split, words, 100.0, read_audio(path))


def load_learner_words(data_directory: Path) -> Iterator[LabelledWord]:
    """Yield speechocean762's words, each extracted from its sentence and padded with silence."""
    for split, word_rows, audio in _load_learner_utterances(data_directory):
        for row in word_rows:
            yield _extract_words([row], audio, split)


def load_learner_vowel_insertions(data_directory: Path) -> Iterator[LabelledWord]:
    """Yield real examples of vowel epenthesis: "a student" and "student a", both labelled as errors for "student".

    An extracted word includes the edges of its neighbours, so without these examples the recogniser learns to ignore
    a vowel at a word boundary.
    """
    for split, word_rows, audio in _load_learner_utterances(data_directory):
        for left_row, right_row in pairwise(word_rows):
            if left_row["word"] == "A":
                position, content_row = 0, right_row
            elif right_row["word"] == "A":
                position, content_row = len(left_row["phones"].split()), left_row
            else:
                continue
            word_pair = _extract_words([left_row, right_row], audio, split)
            canonical_phones = tuple(content_row["phones"].split())
            adjacent_phone = canonical_phones[0] if position == 0 else canonical_phones[-1]
            is_contiguous = float(right_row["start_s"]) - float(left_row["end_s"]) <= WORD_MARGIN_S
            if word_pair.is_correct and is_contiguous and not is_vowel(adjacent_phone):
                error = SimulatedError("insertion", position, canonical_phones, word_pair.phones)
                yield replace(word_pair, text=content_row["word"].lower(), error=error)


def load_home_words(data_directory: Path) -> Iterator[LabelledWord]:
    """Yield Speech Commands' words, recorded by volunteers at home. Some are truncated or mispronounced."""
    corpus_directory = data_directory / "lone-words"
    for row in read_tsv_rows(corpus_directory / "words.tsv"):
        speaker, text = row["speaker"], row["word"]
        split = _assign_split(is_speaker_held_out=hash_to_bucket(speaker, 5) < 2, text=text)
        audio = read_audio(corpus_directory / row["audio"])
        yield _build_native_word(speaker, "home", split, text, get_cmudict_pronunciations(text)[0], audio)


def load_studio_words(data_directory: Path) -> Iterator[LabelledWord]:
    """Yield the Modified Rhyme Test's words, extracted from their carrier sentence by PocketSphinx forced alignment."""
    from pocketsphinx import Decoder

    aligner = Decoder(samprate=SAMPLE_RATE_HZ, lm=None, loglevel="FATAL")
    for speaker, sentence in _load_studio_sentences(data_directory):
        text, audio = sentence.words[-1], sentence.audio
        variants = get_cmudict_pronunciations(text)
        if not (variants and aligner.lookup_word(text)):
            continue
        aligner.set_align_text(" ".join(sentence.words))
        aligner.start_utt()
        aligner.process_raw(audio.to_pcm16().tobytes(), full_utt=True)
        aligner.end_utt()
        word_segments = [segment for segment in aligner.seg() or () if segment.word[0].isalpha()]
        if len(word_segments) == len(sentence.words):
            carrier_end_s = (word_segments[-2].end_frame + 1) / POCKETSPHINX_FRAME_RATE_HZ
            word_audio = _extract_segment(audio, carrier_end_s, audio.duration_s)
            yield _build_native_word(speaker, "studio", sentence.split, text, variants[0], word_audio)


def load_synthetic_words(synthetic_directory: Path) -> Iterator[LabelledWord]:
    """Yield the words that `synthetic_data` writes, assuming that TTS realised the input phones correctly."""
    for path in sorted(synthetic_directory.glob("*.flac")):
        voice, text, phone_string = path.stem.split("-")
        phones = tuple(phone_string.split("_"))
        possible_errors = list_learner_errors(get_cmudict_pronunciations(text)[0])
        error = next((error for error in possible_errors if error.realised_phones == phones), None)
        yield replace(_build_native_word(voice, "synthetic", "train", text, phones, read_audio(path)), error=error)


def load_sentences(data_directory: Path) -> Iterator[TranscribedSentence]:
    """Yield the complete sentences of speechocean762 and the Modified Rhyme Test."""
    for split, word_rows, audio in _load_learner_utterances(data_directory):
        yield TranscribedSentence(split, [row["word"].lower() for row in word_rows], audio)
    for _, sentence in _load_studio_sentences(data_directory):
        yield sentence


def is_held_out_word(text: str) -> bool:
    """Select a third of all words. `train --hold-out` uses no native or synthetic recording of them."""
    return hash_to_bucket(text, 3) == 0


def hash_to_bucket(key: str, bucket_count: int) -> int:
    """Map `key` to [0, `bucket_count`), deterministically across processes."""
    return zlib.crc32(key.encode()) % bucket_count


def read_audio(path: Path) -> Audio:
    return Audio(*soundfile.read(path, dtype="float32"))


def _load_learner_utterances(data_directory: Path) -> Iterator[tuple[DataSplit, list[TsvRow], Audio]]:
    """Yield the split, the word rows and the audio of each speechocean762 sentence."""
    corpus_directory = data_directory / "speechocean762"
    rows = read_tsv_rows(corpus_directory / "words.tsv")
    speakers = sorted({row["speaker"] for row in rows})
    held_out_speakers = random.Random(762).sample(speakers, HELD_OUT_LEARNER_COUNT)
    for utterance_id, row_group in groupby(rows, lambda row: row["utterance"]):
        word_rows = list(row_group)
        split: DataSplit = "test" if word_rows[0]["speaker"] in held_out_speakers else "train"
        yield split, word_rows, read_audio(corpus_directory / "audio" / f"{utterance_id}.opus")


def _load_studio_sentences(data_directory: Path) -> Iterator[tuple[str, TranscribedSentence]]:
    """Yield each Modified Rhyme Test sentence with its speaker."""
    corpus_directory = data_directory / "rhyme-test"
    for row in read_tsv_rows(corpus_directory / "words.tsv"):
        split = _assign_split(row["speaker"] in HELD_OUT_STUDIO_SPEAKERS, row["word"])
        audio = read_audio(corpus_directory / row["audio"])
        yield row["speaker"], TranscribedSentence(split, [*CARRIER_WORDS, row["word"]], audio)


def _extract_words(word_rows: Sequence[TsvRow], sentence_audio: Audio, split: DataSplit) -> LabelledWord:
    """Extract one or more consecutive words of a speechocean762 sentence as a single `LabelledWord`.

    The corpus scores phones out of 2 and words out of 10.
    """
    first_row = word_rows[0]
    start_s = float(first_row["start_s"]) - WORD_MARGIN_S
    end_s = float(word_rows[-1]["end_s"]) + WORD_MARGIN_S
    return LabelledWord(
        speaker=first_row["speaker"],
        group="child" if int(first_row["age"]) <= MAX_CHILD_AGE else "adult",
        split=split,
        text=" ".join(row["word"].lower() for row in word_rows),
        phones=tuple(phone for row in word_rows for phone in row["phones"].split()),
        phone_scores=tuple(50 * float(score) for row in word_rows for score in row["phone_scores"].split()),
        score=min(10 * float(row["word_accuracy"]) for row in word_rows),
        audio=_extract_segment(sentence_audio, start_s, end_s),
    )


def _extract_segment(audio: Audio, start_s: float, end_s: float) -> Audio:
    return audio.slice_seconds(start_s, end_s).apply_fade().pad_silence(WORD_PADDING_S, WORD_PADDING_S)


def _assign_split(is_speaker_held_out: bool, text: str) -> DataSplit:
    if is_speaker_held_out != is_held_out_word(text):
        return "excluded"
    return "test" if is_speaker_held_out else "train"


def _build_native_word(
    speaker: str, group: SpeakerGroup, split: DataSplit, text: str, phones: Pronunciation, audio: Audio
) -> LabelledWord:
    if group == "synthetic" and is_held_out_word(text):
        split = "excluded"
    return LabelledWord(speaker, group, split, text, phones, (100.0,) * len(phones), 100.0, audio)
