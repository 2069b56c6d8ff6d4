"""Train the English and Sinhala grapheme-to-phoneme (G2P) models.

    python -m training.g2p en
    python -m training.g2p si SI_LEXICON.tsv

English is trained on CMUdict, and Sinhala on Google's lexicon (google/language-resources, CC BY 4.0). One of ten folds
is held out, and `benchmarks/text_frontend.py` evaluates on it.
"""

import argparse
import hashlib
import math
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import torch
from torch import nn

from sikia.backends.text.english import g2p as english_g2p
from sikia.backends.text.english.cmudict import get_cmudict_pronunciations, load_cmudict
from sikia.backends.text.g2p_model import INPUT_NAME, OUTPUT_NAME, PhoneChunk
from sikia.backends.text.sinhala import g2p as sinhala_g2p
from training.onnx_export import export_onnx

FOLD_COUNT = 10
TEST_FOLD = 0
MAX_CHUNK_PHONE_COUNT = 2
# Alignment costs, in nats, of a pair of symbol and chunk that the previous iteration did not produce.
UNSEEN_CHUNK_COST = 10
MAX_PHONE_COST = 6

EMBEDDING_SIZE = 48
BATCH_SIZE = 64
MAX_LEARNING_RATE = 6e-3
# The summed loss is divided by a constant, so that every symbol has the same weight whatever its batch's word length.
LOSS_DIVISOR = 500
MAX_GRADIENT_NORM = 0.5
IGNORE_INDEX = -100  # The default `ignore_index` of `cross_entropy`.
MASKED_LOGIT = -1e4
# Never an allowed chunk, so the loss ignores a symbol that has this label.
AMBIGUOUS_CHUNK = ("?",)

LexiconEntry = tuple[str, tuple[str, ...]]
# The chunks that each input symbol may produce.
AllowedChunks = dict[str, list[PhoneChunk]]


class AlignedWord(NamedTuple):
    symbols: str
    chunks: list[PhoneChunk]
    """One per symbol."""

    @property
    def pairs(self) -> list[tuple[str, PhoneChunk]]:
        return list(zip(self.symbols, self.chunks, strict=True))


@dataclass(frozen=True)
class G2PTrainingConfig:
    ensemble_size: int
    hidden_size: int
    epoch_count: int
    dropout: float


ENGLISH_CONFIG = G2PTrainingConfig(ensemble_size=1, hidden_size=112, epoch_count=4, dropout=0.1)
SINHALA_CONFIG = G2PTrainingConfig(ensemble_size=3, hidden_size=128, epoch_count=16, dropout=0.3)


def get_fold(text: str) -> int:
    """Assign `text` to a fold by its hash, so that the split is the same in training and in the benchmarks."""
    return int.from_bytes(hashlib.sha256(text.encode()).digest()) % FOLD_COUNT


def read_sinhala_lexicon(path: Path) -> list[LexiconEntry]:
    rows = (line.split("\t") for line in path.read_text(encoding="utf-8").splitlines()[1:])
    return [(word, tuple(phones.replace("y", "j").split())) for word, phones in rows]


def load_english_lexicon() -> list[LexiconEntry]:
    """Return the first pronunciation of each alphabetic headword of CMUdict."""
    return [(word, get_cmudict_pronunciations(word)[0]) for word in load_cmudict() if word.replace("'", "").isalpha()]


def align_word(
    symbols: str, phones: tuple[str, ...], get_cost: Callable[[str, PhoneChunk], float]
) -> AlignedWord | None:
    """Find the monotonic alignment of lowest total cost. Return None if `phones` has too many phones per symbol."""
    # Maps the number of phones consumed to the lowest cost and its chunks.
    best_paths: dict[int, tuple[float, list[PhoneChunk]]] = {0: (0.0, [])}
    for symbol in symbols:
        next_paths: dict[int, tuple[float, list[PhoneChunk]]] = {}
        for start, (path_cost, chunks) in best_paths.items():
            for end in range(start, min(start + MAX_CHUNK_PHONE_COUNT, len(phones)) + 1):
                next_cost = path_cost + get_cost(symbol, phones[start:end])
                if end not in next_paths or next_cost < next_paths[end][0]:
                    next_paths[end] = (next_cost, [*chunks, phones[start:end]])
        best_paths = next_paths
    if not symbols or len(phones) not in best_paths:
        return None
    return AlignedWord(symbols, best_paths[len(phones)][1])


def align_lexicon(entries: list[LexiconEntry]) -> list[AlignedWord]:
    """Align symbols with phones by Viterbi EM, initialised from the words that have one phone per symbol."""
    pair_counts = Counter[tuple[str, PhoneChunk]](
        (symbol, (phone,))
        for symbols, phones in entries
        if len(symbols) == len(phones)
        for symbol, phone in zip(symbols, phones, strict=True)
    )
    # Any symbol may be silent, with a small initial probability.
    for symbol, count in Counter("".join(symbols for symbols, _ in entries)).items():
        pair_counts[symbol, ()] += 1 + count // 200

    for subset in (entries[::9], entries[1::5], entries):
        symbol_counts = Counter[str]()
        for (symbol, _), count in pair_counts.items():
            symbol_counts[symbol] += count
        costs = {pair: -math.log(count / symbol_counts[pair[0]]) for pair, count in pair_counts.items()}
        aligned_words = _align_with_costs(subset, costs)
        pair_counts = Counter(pair for word in aligned_words for pair in word.pairs)

    # A pair that occurs once or twice nearly always comes from an abbreviation or an error in the lexicon.
    frequent_pairs = {pair for pair, count in pair_counts.items() if count >= min(3, symbol_counts[pair[0]] / 10)}
    return [word for word in aligned_words if frequent_pairs.issuperset(word.pairs)]


def _align_with_costs(entries: list[LexiconEntry], costs: dict[tuple[str, PhoneChunk], float]) -> list[AlignedWord]:
    def get_cost(symbol: str, chunk: PhoneChunk) -> float:
        if cost := costs.get((symbol, chunk)):
            return cost
        # Back off to the chunk's most probable phone.
        phone_costs = [costs.get((symbol, (phone,)), MAX_PHONE_COST) for phone in chunk]
        return UNSEEN_CHUNK_COST + min([MAX_PHONE_COST, *phone_costs])

    return [word for symbols, phones in entries if (word := align_word(symbols, phones, get_cost))]


def align_with_constraints(entries: list[LexiconEntry], allowed_chunks: AllowedChunks) -> list[AlignedWord]:
    """Align each entry to `allowed_chunks`. A word is kept with at most one violation, which the loss ignores."""

    def count_violations(symbol: str, chunk: PhoneChunk) -> int:
        return int(chunk not in allowed_chunks[symbol])

    aligned_words = [word for symbols, phones in entries if (word := align_word(symbols, phones, count_violations))]
    return [word for word in aligned_words if sum(count_violations(*pair) for pair in word.pairs) <= 1]


def merge_variants(aligned_words: list[AlignedWord]) -> list[AlignedWord]:
    """Return one example per word. A symbol on which its pronunciations disagree is labelled `AMBIGUOUS_CHUNK`."""
    variants_by_word = defaultdict(list)
    for symbols, chunks in aligned_words:
        variants_by_word[symbols].append(chunks)
    merged_words = []
    for symbols, variants in variants_by_word.items():
        chunks = [labels[0] if len(set(labels)) == 1 else AMBIGUOUS_CHUNK for labels in zip(*variants, strict=True)]
        merged_words.append(AlignedWord(symbols, chunks))
    return merged_words


def collect_observed_chunks(aligned_words: list[AlignedWord]) -> AllowedChunks:
    observed_chunks = defaultdict(set)
    for word in aligned_words:
        for symbol, chunk in word.pairs:
            observed_chunks[symbol].add(chunk)
    return {symbol: sorted(chunks) for symbol, chunks in observed_chunks.items()}


def build_sinhala_allowed_chunks() -> AllowedChunks:
    allowed_chunks = {
        symbol: [tuple(phones.split()) for phones in alternatives.split(", ")]
        for symbols, alternatives in sinhala_g2p.ALLOWED_PHONES.items()
        for symbol in symbols
    }
    # The other consonants may be geminated before ය or ර.
    for consonant in set(sinhala_g2p.CONSONANTS) - set("යරහ"):
        allowed_chunks[consonant] += [chunk * 2 for chunk in allowed_chunks[consonant] if len(chunk) == 1]
    return allowed_chunks


class G2PTagger(nn.Module):
    """A two-layer BiLSTM that labels each input symbol with a chunk of phones."""

    def __init__(self, logit_mask: torch.Tensor, config: G2PTrainingConfig) -> None:
        """`logit_mask` has shape (symbol_count, chunk_count): 0 for an allowed pair, and otherwise `MASKED_LOGIT`."""
        super().__init__()
        symbol_count, chunk_count = logit_mask.shape
        self.logit_mask = nn.Embedding.from_pretrained(logit_mask)
        self.embedding = nn.Sequential(nn.Embedding(symbol_count, EMBEDDING_SIZE), nn.Dropout(config.dropout / 2))
        self.encoder = nn.LSTM(
            EMBEDDING_SIZE, config.hidden_size, 2, batch_first=True, bidirectional=True, dropout=config.dropout
        )
        self.classifier = nn.Sequential(nn.Dropout(config.dropout), nn.Linear(2 * config.hidden_size, chunk_count))

    def forward(self, symbol_ids: torch.Tensor) -> torch.Tensor:
        """Map ids of shape (batch, length) to logits of shape (batch, length, chunk_count)."""
        hidden_states, _ = self.encoder(self.embedding(symbol_ids))
        return self.classifier(hidden_states) + self.logit_mask(symbol_ids)


class G2PEnsemble(nn.ModuleList):
    """Averages the log probabilities of several taggers."""

    def forward(self, symbol_ids: torch.Tensor) -> torch.Tensor:
        return torch.stack([tagger(symbol_ids).log_softmax(-1) for tagger in self]).mean(0)


def train_and_export_model(
    aligned_words: list[AlignedWord], allowed_chunks: AllowedChunks, config: G2PTrainingConfig, output_path: Path
) -> None:
    """Train an ensemble, and export it in the format that `g2p_model.load_g2p_model` reads."""
    alphabet = "".join(sorted(allowed_chunks))
    all_chunks = sorted({chunk for chunks in allowed_chunks.values() for chunk in chunks})
    chunk_ids = {chunk: index for index, chunk in enumerate(all_chunks)}
    logit_mask = torch.full((len(alphabet), len(all_chunks)), MASKED_LOGIT)
    for symbol_id, symbol in enumerate(alphabet):
        logit_mask[symbol_id, [chunk_ids[chunk] for chunk in allowed_chunks[symbol]]] = 0

    # Bucketing by length avoids padding.
    examples_by_length = defaultdict(list)
    for word in aligned_words:
        input_ids = [alphabet.index(symbol) for symbol in word.symbols]
        target_ids = [
            chunk_ids[chunk] if chunk in allowed_chunks[symbol] else IGNORE_INDEX for symbol, chunk in word.pairs
        ]
        examples_by_length[len(word.symbols)].append((input_ids, target_ids))
    buckets = [torch.tensor(examples) for examples in examples_by_length.values()]

    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    ensemble = G2PEnsemble(
        train_tagger(G2PTagger(logit_mask, config), buckets, config.epoch_count) for _ in range(config.ensemble_size)
    )
    export_onnx(
        ensemble,
        {INPUT_NAME: torch.zeros(1, 5).long()},
        {INPUT_NAME: (1,)},
        [OUTPUT_NAME],
        output_path,
        symbols=alphabet,
        chunks=",".join(map(" ".join, all_chunks)),
    )


def train_tagger(tagger: G2PTagger, buckets: list[torch.Tensor], epoch_count: int) -> G2PTagger:
    """Train in place. Each bucket has shape (word_count, 2, length): the input ids, then the target ids."""
    parameters = [parameter for parameter in tagger.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(parameters, weight_decay=0.1, fused=True)
    step_count = epoch_count * len(_build_shuffled_batches(buckets))
    scheduler = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, MAX_LEARNING_RATE, total_steps=step_count, pct_start=0.15
    )
    for _ in range(epoch_count):
        for batch in _build_shuffled_batches(buckets):
            logits = tagger(batch[:, 0])
            loss = nn.functional.cross_entropy(logits.transpose(1, 2), batch[:, 1], reduction="sum") / LOSS_DIVISOR
            optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(parameters, MAX_GRADIENT_NORM)
            optimiser.step()
            scheduler.step()
    return tagger


def _build_shuffled_batches(buckets: list[torch.Tensor]) -> list[torch.Tensor]:
    batches = [batch for bucket in buckets for batch in bucket[torch.randperm(len(bucket))].split(BATCH_SIZE)]
    return [batches[index] for index in torch.randperm(len(batches))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("lang", choices=["en", "si"])
    parser.add_argument("lexicon", type=Path, nargs="?", help="Google's Sinhala lexicon. Required for si.")
    arguments = parser.parse_args()
    if arguments.lang == "en":
        aligned_words = align_lexicon(
            [(word, phones) for word, phones in load_english_lexicon() if get_fold(word) != TEST_FOLD]
        )
        train_and_export_model(
            aligned_words, collect_observed_chunks(aligned_words), ENGLISH_CONFIG, english_g2p.MODEL_PATH
        )
        return

    if arguments.lexicon is None:
        parser.error("lexicon is required for si")
    entries = [
        (sinhala_g2p.to_g2p_symbols(word), phones)
        for word, phones in read_sinhala_lexicon(arguments.lexicon)
        if get_fold(word) != TEST_FOLD
    ]
    allowed_chunks = build_sinhala_allowed_chunks()
    aligned_words = merge_variants(align_with_constraints(entries, allowed_chunks))
    train_and_export_model(aligned_words, allowed_chunks, SINHALA_CONFIG, sinhala_g2p.MODEL_PATH)


if __name__ == "__main__":
    main()
