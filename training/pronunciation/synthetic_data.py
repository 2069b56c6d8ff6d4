"""Synthesise English training speech for the scorer with Kokoro's voices.

    python -m training.pronunciation.synthetic_data VOICES_DIRECTORY OUTPUT_DIRECTORY

VOICES_DIRECTORY holds Kokoro's voice files, as for `training.kokoro_styles`. The output is:

- OUTPUT_DIRECTORY: isolated words, over half of them with a simulated learner error.
- OUTPUT_DIRECTORY/stress: minimal pairs with canonical and shifted stress.
- OUTPUT_DIRECTORY/phrases: short random word sequences.

Each file is named VOICE-WORDS-PHONES.flac, with "+" between words. Existing files are skipped, so a run can be resumed.
"""

import argparse
import json
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import hf_hub_download
from rich.progress import track

from sikia.backends.audio import Audio
from sikia.backends.config import Config
from sikia.backends.text.english.arpabet import to_ipa
from sikia.backends.text.english.cmudict import Pronunciation, get_cmudict_pronunciations
from sikia.backends.text.types import Pause, Word
from sikia.backends.tts.inference.streaming import load_graph_runner
from sikia.backends.tts.kokoro.engine import GRAPH_FILE, KOKORO_MODEL, build_kokoro_inputs
from sikia.backends.tts.kokoro.model import SAMPLE_RATE as KOKORO_SAMPLE_RATE_HZ
from sikia.backends.tts.kokoro.symbols import to_kokoro_symbols
from training.kokoro_styles import read_voice_file
from training.pronunciation.dataset import SAMPLE_RATE_HZ
from training.pronunciation.error_simulation import (
    list_deletions,
    list_insertions,
    list_onset_epentheses,
    list_stress_shifts,
    list_substitutions,
)

WORD_RECORDING_COUNT = 7000
EPENTHESIS_RECORDING_COUNT = 900
STRESS_PAIR_COUNT = 700
PHRASE_COUNT = 350
VOCABULARY_SIZE = 6000
MAX_SHORT_WORD_PHONE_COUNT = 5
WORD_SPEED_RANGE = (0.8, 1.15)
PHRASE_SPEED_RANGE = (0.8, 1.1)
# af_heart is the built-in English voice and the tests' speaker, so the scorer must not train on it. af_nicole whispers.
EXCLUDED_VOICES = {"af_heart", "af_nicole"}
FUNCTION_WORDS = "a the the is to in of and i you it we my he she was are for on this that".split()
FUNCTION_WORD_PROBABILITY = 0.35
# The sampling weight of each error generator. None leaves the word correct.
ERROR_GENERATOR_WEIGHTS = {None: 4, list_substitutions: 4, list_deletions: 1, list_insertions: 1.5}


@dataclass(frozen=True)
class RecordingSpec:
    """One recording to synthesise."""

    words: list[tuple[str, Pronunciation]]
    """The text and the realised phones of each word."""
    voice: str
    speed: float

    @property
    def file_name(self) -> str:
        texts = "+".join(text for text, _ in self.words)
        pronunciations = "+".join("_".join(phones) for _, phones in self.words)
        return f"{self.voice}-{texts}-{pronunciations}.flac"


def load_vocabulary() -> list[str]:
    """Return common words that have exactly one CMUdict pronunciation, by descending frequency.

    A word counts as common if it is a single token in Whisper's BPE vocabulary, whose ids follow frequency.
    """
    token_ids = json.loads(Path(hf_hub_download("openai/whisper-base", "vocab.json")).read_text(encoding="utf-8"))
    words = [token[1:] for token in sorted(token_ids, key=token_ids.get) if token.startswith("Ġ")]
    return [
        word
        for word in words
        if len(word) > 2 and word.isalpha() and word.islower() and len(get_cmudict_pronunciations(word)) == 1
    ][:VOCABULARY_SIZE]


def sample_word_specs(vocabulary: Sequence[str], voices: Sequence[str]) -> Iterator[RecordingSpec]:
    rng = random.Random(0)
    short_words = [word for word in vocabulary if len(_get_phones(word)) <= MAX_SHORT_WORD_PHONE_COUNT]
    for index in range(WORD_RECORDING_COUNT):
        word = rng.choice(short_words if index % 3 else vocabulary)
        phones = _get_phones(word)
        (list_errors,) = rng.choices(list(ERROR_GENERATOR_WEIGHTS), list(ERROR_GENERATOR_WEIGHTS.values()))
        if list_errors and (errors := list_errors(phones)):
            phones = rng.choice(errors).realised_phones
        yield RecordingSpec([(word, phones)], rng.choice(voices), speed=rng.uniform(*WORD_SPEED_RANGE))

    # Few words start with a consonant cluster, so the sample above rarely contains an epenthesis such as "ischool".
    epentheses = [
        (word, error.realised_phones) for word in vocabulary for error in list_onset_epentheses(_get_phones(word))
    ]
    for word, phones in rng.sample(epentheses, EPENTHESIS_RECORDING_COUNT):
        yield RecordingSpec([(word, phones)], rng.choice(voices), speed=rng.uniform(*WORD_SPEED_RANGE))


def sample_stress_specs(vocabulary: Sequence[str], voices: Sequence[str]) -> Iterator[RecordingSpec]:
    """Yield each word with canonical and with shifted stress, in the same voice, so that only the stress differs."""
    rng = random.Random(1)
    polysyllabic_words = [word for word in vocabulary if list_stress_shifts(_get_phones(word))]
    for word in rng.sample(polysyllabic_words, STRESS_PAIR_COUNT):
        voice = rng.choice(voices)
        canonical_phones = _get_phones(word)
        for phones in (canonical_phones, rng.choice(list_stress_shifts(canonical_phones))):
            yield RecordingSpec([(word, phones)], voice, speed=rng.uniform(*WORD_SPEED_RANGE))


def sample_phrase_specs(vocabulary: Sequence[str], voices: Sequence[str]) -> Iterator[RecordingSpec]:
    rng = random.Random(2)
    content_words = vocabulary[: VOCABULARY_SIZE // 2]
    for _ in range(PHRASE_COUNT):
        texts = [
            rng.choice(FUNCTION_WORDS if rng.random() < FUNCTION_WORD_PROBABILITY else content_words)
            for _ in range(rng.randint(2, 6))
        ]
        words = [(text, _get_phones(text)) for text in texts]
        yield RecordingSpec(words, rng.choice(voices), speed=rng.uniform(*PHRASE_SPEED_RANGE))


def synthesise_dataset(voices_directory: Path, output_directory: Path) -> None:
    config = Config.from_environment().models
    # The unmodified graph, because Sikia's streaming inference is calibrated for the built-in voices only.
    run_kokoro = load_graph_runner(KOKORO_MODEL.get_file_path(GRAPH_FILE, config), config)
    voices = sorted({path.stem for path in voices_directory.glob("[ab][fm]_*.bin")} - EXCLUDED_VOICES)
    vocabulary = load_vocabulary()
    specs_by_directory = {
        output_directory: sample_word_specs(vocabulary, voices),
        output_directory / "stress": sample_stress_specs(vocabulary, voices),
        output_directory / "phrases": sample_phrase_specs(vocabulary, voices),
    }
    spec_by_path = {
        directory / spec.file_name: spec for directory, specs in specs_by_directory.items() for spec in specs
    }
    for path, spec in track(spec_by_path.items()):
        if path.exists():
            continue
        words = [Word(text, "en", to_ipa(phones)) for text, phones in spec.words]
        symbols = to_kokoro_symbols([*words, Pause(".")])
        style = read_voice_file(voices_directory, spec.voice)[len(symbols) - 1]
        (waveforms,) = run_kokoro(*build_kokoro_inputs(symbols, style, spec.speed, config))
        path.parent.mkdir(parents=True, exist_ok=True)
        Audio(waveforms[0], KOKORO_SAMPLE_RATE_HZ).soft_clip().resample(SAMPLE_RATE_HZ).save(path)


def _get_phones(word: str) -> Pronunciation:
    return get_cmudict_pronunciations(word)[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("voices_directory", type=Path)
    parser.add_argument("output_directory", type=Path)
    arguments = parser.parse_args()
    synthesise_dataset(arguments.voices_directory, arguments.output_directory)


if __name__ == "__main__":
    main()
