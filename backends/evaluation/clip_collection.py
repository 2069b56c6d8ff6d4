"""Collect each system's clips, by copying them from a directory or synthesising them with a voice."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from sikia.backends.audio import Audio, decode_audio
from sikia.backends.audio_files import MAX_CLIP_DURATION_S, REFERENCE_SYSTEM, find_audio_files_by_id, to_file_stem
from sikia.backends.errors import InputError, SynthesisError
from sikia.backends.evaluation.latency import ColdStart, measure_cold_start, synthesise_batch_timed
from sikia.backends.evaluation.result_cache import OptionalMetricRunner, ResultCache
from sikia.backends.evaluation.sweep import VoiceCandidate
from sikia.backends.evaluation.types import EvaluationOptions, SynthesisTiming
from sikia.backends.filesystem import write_atomically
from sikia.backends.progress import ProgressTracker, iterate_batches
from sikia.backends.sentence_lists import Sentence
from sikia.backends.tabular import encode_csv_rows
from sikia.backends.text.frontend import phonemise_sentence, phonemise_text
from sikia.backends.text.lexicon import Lexicon
from sikia.backends.text.types import PhonemisedText
from sikia.backends.tts.base import Voice
from sikia.backends.tts.metadata import Provenance


@dataclass(frozen=True)
class CollectedClip:
    """One system's audio file for one sentence. `path` is None if the clip is missing."""

    system: str
    sentence: Sentence
    path: Path | None
    error: str | None = None
    timing: SynthesisTiming = field(default_factory=SynthesisTiming)
    seed: int | None = None

    def load_audio(self) -> Audio:
        assert self.path
        return decode_audio(self.path, f"{self.system}/{self.path.name}", MAX_CLIP_DURATION_S)


@dataclass(frozen=True)
class IpaAgreement:
    """Of the sentences with an `ipa` column, how many the text front end converts to the same symbols."""

    match_count: int
    sentence_count: int


@dataclass(frozen=True)
class VoiceRunInfo:
    """Metadata of a system whose clips were synthesised in this evaluation."""

    provenance: Provenance
    missing_symbols: dict[str, str]
    """Each symbol that is not in the voice's vocabulary, and its fallback."""
    unread: list[str]
    """Text that the front end could not verbalise."""
    ipa_agreement: IpaAgreement | None
    cold_start: ColdStart | None
    seeds: list[int]
    step: int | None
    variant: str


@dataclass(frozen=True)
class CollectedSystem:
    name: str
    clips: list[CollectedClip]
    """Ordered by seed, then by sentence."""
    voice: VoiceRunInfo | None = None


@dataclass(frozen=True)
class _SynthesisRecord:
    """The cached outcome of one synthesis. On success, the audio is cached as a WAV file under the same key."""

    timing: SynthesisTiming = field(default_factory=SynthesisTiming)
    error: str | None = None


@dataclass(frozen=True)
class ClipCollector:
    """Fills `clip_directory` with a subdirectory per system and a texts.csv, the layout of a listening study."""

    options: EvaluationOptions
    sentences: list[Sentence]
    lexicon: Lexicon
    clip_directory: Path
    cache: ResultCache
    metric_runner: OptionalMetricRunner

    def collect_systems(self, candidates: list[VoiceCandidate], progress: ProgressTracker) -> list[CollectedSystem]:
        """Return the clip directories' systems, then the voices', then the reference recordings."""
        systems: list[CollectedSystem] = []
        reserved_names = {REFERENCE_SYSTEM, *(candidate.name for candidate in candidates)}
        for source_directory in self.options.clips:
            name = source_directory.resolve().name
            if name in reserved_names:
                name = f"{name}-{len(systems) + 1}"
            reserved_names.add(name)
            systems.append(self._copy_system(name, source_directory))
        # Copied before synthesis, so that an invalid directory is reported without a wait.
        reference = [self._copy_system(REFERENCE_SYSTEM, self.options.reference)] if self.options.reference else []
        systems += [self._synthesise_system(candidate, progress) for candidate in candidates]

        rows = [
            {"id": to_file_stem(sentence.id), "text": sentence.text, "category": sentence.category}
            for sentence in self.sentences
        ]
        write_atomically(self.clip_directory / "texts.csv", encode_csv_rows(rows))
        return systems + reference

    def _copy_system(self, name: str, source_directory: Path) -> CollectedSystem:
        paths = find_audio_files_by_id(source_directory, [sentence.id for sentence in self.sentences])
        if not paths:
            raise InputError(
                f"No file in {source_directory.name} is named after a sentence id, such as {self.sentences[0].id}.wav."
            )
        for sentence_id, source_path in paths.items():
            if not source_path.resolve().is_relative_to(self.clip_directory.resolve()):
                paths[sentence_id] = self.clip_directory / name / f"{to_file_stem(sentence_id)}{source_path.suffix}"
                write_atomically(paths[sentence_id], source_path.read_bytes())
        clips = [CollectedClip(name, sentence, paths.get(sentence.id)) for sentence in self.sentences]
        return CollectedSystem(name, clips)

    def _synthesise_system(self, candidate: VoiceCandidate, progress: ProgressTracker) -> CollectedSystem:
        name, voice = candidate.name, candidate.voice
        seeds = list(dict.fromkeys(self.options.seeds if voice.is_stochastic else self.options.seeds[:1]))
        voice_key = voice.get_cache_key()
        clips = []
        for seed in seeds:
            # Only the first seed's clips belong in a listening study.
            if seed == seeds[0]:
                output_directory = self.clip_directory / name
            else:
                output_directory = self.clip_directory.with_name("seeds") / f"{name}-{seed}"
            for batch in iterate_batches(self.sentences, voice.batch_size, progress, f"Speaking: {name}"):
                cache_keys: dict[Sentence, object] = {
                    sentence: (voice_key, seed, voice.to_model_symbols(self._phonemise_sentence(sentence)))
                    for sentence in batch
                }
                records = self._synthesise_with_cache(cache_keys, voice, seed)
                for sentence in batch:
                    output_path = output_directory / f"{to_file_stem(sentence.id)}.wav"
                    path = self._export_cached_audio(cache_keys[sentence], output_path)
                    record = records[sentence]
                    clips.append(CollectedClip(name, sentence, path, record.error, record.timing, seed))
        return CollectedSystem(name, clips, self._build_voice_info(candidate, seeds))

    def _phonemise_sentence(self, sentence: Sentence) -> PhonemisedText:
        return phonemise_sentence(sentence, self.options.lang, self.lexicon, self.options.use_ipa)

    def _synthesise_with_cache(
        self, cache_keys: dict[Sentence, object], voice: Voice, seed: int
    ) -> dict[Sentence, _SynthesisRecord]:
        """Return a record for each sentence in `cache_keys`, synthesising the cache misses in one batch."""
        records = {
            sentence: record
            for sentence, key in cache_keys.items()
            if (record := self.cache.get(key, _SynthesisRecord))
        }
        uncached_sentences = [sentence for sentence in cache_keys if sentence not in records]
        if not uncached_sentences:
            return records
        phonemisers = [partial(self._phonemise_sentence, sentence) for sentence in uncached_sentences]
        outputs = synthesise_batch_timed(phonemisers, voice, seed)
        for sentence, (output, timing) in zip(uncached_sentences, outputs, strict=True):
            if isinstance(output, SynthesisError):
                records[sentence] = _SynthesisRecord(error=str(output))
            else:
                write_atomically(self.cache.get_path(cache_keys[sentence], ".wav"), output.encode())
                records[sentence] = _SynthesisRecord(timing)
            self.cache.put(cache_keys[sentence], _SynthesisRecord, records[sentence])
        return records

    def _export_cached_audio(self, cache_key: object, output_path: Path) -> Path | None:
        """Copy the cached WAV file to `output_path` and return that path, or None if synthesis failed."""
        output_path.unlink(missing_ok=True)  # An existing file may come from an earlier model.
        cached_path = self.cache.get_path(cache_key, ".wav")
        if not cached_path.exists():
            return None
        write_atomically(output_path, cached_path.read_bytes())
        return output_path

    def _build_voice_info(self, candidate: VoiceCandidate, seeds: list[int]) -> VoiceRunInfo:
        voice = candidate.voice
        phonemised_texts = [
            phonemise_text(sentence.text, self.options.lang, self.lexicon) for sentence in self.sentences
        ]
        missing_symbols: dict[str, str] = {}
        for phonemised_text in phonemised_texts:
            missing_symbols |= voice.get_missing_symbols(phonemised_text)
        ipa_matches = [
            sentence.ipa.replace(" ", "") == voice.to_model_symbols(phonemised_text).replace(" ", "")
            for sentence, phonemised_text in zip(self.sentences, phonemised_texts, strict=True)
            if sentence.ipa
        ]
        cold_start = None
        if not self.options.quick:
            cold_start = self.metric_runner.run(
                "load time and memory",
                input_key=(voice.get_cache_key(), phonemised_texts[0].ipa),
                value_type=ColdStart,
                compute=lambda: measure_cold_start(voice, phonemised_texts[0]),
            )
        return VoiceRunInfo(
            provenance=voice.get_provenance(seeds[0], self.options.use_ipa),
            missing_symbols=missing_symbols,
            unread=sorted({text for phonemised_text in phonemised_texts for text in phonemised_text.unread}),
            ipa_agreement=IpaAgreement(sum(ipa_matches), len(ipa_matches)) if ipa_matches else None,
            cold_start=cold_start,
            seeds=seeds,
            step=candidate.step,
            variant=candidate.variant,
        )
