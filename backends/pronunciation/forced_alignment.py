"""CTC forced alignment of a phrase by Viterbi decoding, with pronunciation variants and optional word skips."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sikia.backends.audio import Samples
from sikia.backends.pronunciation.gop import BLANK_ID, ctc_greedy_decode, phones_to_ids
from sikia.backends.text.english.cmudict import Pronunciation

# The log-likelihood by which a later pronunciation variant must beat the first.
VARIANT_PENALTY_NATS = 1.0
# The cost of skipping a word, which keeps a quiet word from being reported as skipped.
SKIP_PENALTY_NATS = 4.0
SKIP_PENALTY_PER_PHONE_NATS = 3.5
MIN_FRAME_LOG_PROB = -12.0
# The maximum number of pause frames added to each side of a word.
MAX_MARGIN_FRAMES = 10


@dataclass(frozen=True)
class WordAlignment:
    phones: Pronunciation
    """The best-fitting pronunciation variant."""
    frames: slice | None
    """None if the word was skipped."""


class _VariantIndex(NamedTuple):
    word_index: int
    variant_index: int


@dataclass
class _AlignmentGraph:
    """A decoding graph. A state is a phone of a variant, a blank between two of its phones, or a pause between words.

    Every path starts in state 0. `symbol_ids`, `variants` and `incoming_arcs` are indexed by state.
    """

    symbol_ids: list[int] = field(default_factory=list)
    variants: list[_VariantIndex | None] = field(default_factory=list)
    """None for a pause."""
    incoming_arcs: list[dict[int, float]] = field(default_factory=list)
    """The transition cost in nats from each predecessor state."""
    final_states: list[int] = field(default_factory=list)

    def add_state(self, symbol_id: int, variant: _VariantIndex | None, incoming_arcs: dict[int, float]) -> int:
        """Add a state with a self-loop and return its index."""
        state = len(self.symbol_ids)
        self.symbol_ids.append(symbol_id)
        self.variants.append(variant)
        self.incoming_arcs.append({state: 0.0} | incoming_arcs)
        return state

    def add_variant(self, phones: Pronunciation, variant: _VariantIndex, entry_arcs: dict[int, float]) -> int:
        """Add the CTC states of `phones`, entered through `entry_arcs`, and return the last state."""
        first_id, *remaining_ids = phones_to_ids(phones).tolist()
        state = self.add_state(first_id, variant, entry_arcs)
        for symbol_id in remaining_ids:
            blank_state = self.add_state(BLANK_ID, variant, {state: 0.0})
            incoming_arcs = {blank_state: 0.0}
            if symbol_id != self.symbol_ids[state]:  # CTC requires a blank between repeated symbols.
                incoming_arcs[state] = 0.0
            state = self.add_state(symbol_id, variant, incoming_arcs)
        return state


def force_align(log_probs: Samples, word_variants: Sequence[Sequence[Pronunciation]]) -> list[WordAlignment]:
    """Align each word of a phrase to a span of frames, or mark it as skipped.

    The first pass may skip any word. If the gap of a skipped word contains speech, the word was replaced and not
    omitted, so a second pass forces the word onto that speech.

    Args:
        log_probs: Phone log posteriors, with shape (frames, symbols).
        word_variants: The pronunciation variants of each word, in order of preference.
    """
    word_indices = range(len(word_variants))
    alignments = _align_words(log_probs, word_variants, skippable_indices=word_indices)
    if alignments is None:
        return [WordAlignment(variants[0], None) for variants in word_variants]
    skipped_indices = [index for index in word_indices if not alignments[index].frames]
    omitted_indices = [index for index in skipped_indices if _is_omitted(log_probs, alignments, index)]
    if len(omitted_indices) < len(skipped_indices):
        alignments = _align_words(log_probs, word_variants, skippable_indices=omitted_indices) or alignments
    return _add_margins(alignments, len(log_probs))


def _is_omitted(log_probs: Samples, alignments: list[WordAlignment], word_index: int) -> bool:
    """Return whether the gap at `word_index` decodes to fewer than half the phones of the words skipped there."""
    spans = _get_aligned_spans(alignments)
    previous_index = max((index for index in spans if index < word_index), default=-1)
    next_index = min((index for index in spans if index > word_index), default=len(alignments))
    start_frame = spans[previous_index].stop if previous_index in spans else 0
    stop_frame = spans[next_index].start if next_index in spans else len(log_probs)
    skipped_phone_count = sum(len(alignment.phones) for alignment in alignments[previous_index + 1 : next_index])
    return 2 * len(ctc_greedy_decode(log_probs[start_frame:stop_frame])) < skipped_phone_count


def _align_words(
    log_probs: Samples, word_variants: Sequence[Sequence[Pronunciation]], skippable_indices: Collection[int]
) -> list[WordAlignment] | None:
    """Return each word's span from its first phone to its last, or None if there are too few frames for any path."""
    graph = _build_graph(word_variants, skippable_indices)
    state_path = _viterbi_decode(np.maximum(log_probs, MIN_FRAME_LOG_PROB), graph)
    if not state_path:
        return None
    alignments = [WordAlignment(variants[0], None) for variants in word_variants]
    for frame_index, state in enumerate(state_path):
        if variant := graph.variants[state]:
            span = alignments[variant.word_index].frames
            start_frame = span.start if span else frame_index
            phones = word_variants[variant.word_index][variant.variant_index]
            alignments[variant.word_index] = WordAlignment(phones, slice(start_frame, frame_index + 1))
    return alignments


def _build_graph(
    word_variants: Sequence[Sequence[Pronunciation]], skippable_indices: Collection[int]
) -> _AlignmentGraph:
    graph = _AlignmentGraph()
    # The states that the next word can be entered from: the preceding pause, and the last phone of each variant of
    # the preceding word. No blank is required, since a phone shared across a word boundary is articulated once.
    boundary_states = [graph.add_state(BLANK_ID, None, {})]
    # The cost of reaching the next pause from each earlier state by skipping all the words in between.
    skip_arcs: dict[int, float] = {}
    for word_index, variants in enumerate(word_variants):
        end_states = []
        for variant_index, phones in enumerate(variants):
            entry_arcs = dict.fromkeys(boundary_states, VARIANT_PENALTY_NATS if variant_index else 0.0)
            end_states.append(graph.add_variant(phones, _VariantIndex(word_index, variant_index), entry_arcs))
        if word_index in skippable_indices:
            skip_penalty = SKIP_PENALTY_NATS + SKIP_PENALTY_PER_PHONE_NATS * len(variants[0])
            skip_arcs |= dict.fromkeys(boundary_states, 0.0)
            skip_arcs = {state: cost + skip_penalty for state, cost in skip_arcs.items()}
        else:
            skip_arcs = {}
        pause_state = graph.add_state(BLANK_ID, None, skip_arcs | dict.fromkeys(end_states, 0.0))
        boundary_states = [pause_state, *end_states]
    graph.final_states = boundary_states
    return graph


def _viterbi_decode(log_probs: Samples, graph: _AlignmentGraph) -> list[int]:
    """Return the state of each frame on the best path, or an empty list if no path reaches a final state."""
    states = np.arange(len(graph.symbol_ids))
    arc_table_shape = (len(states), max(map(len, graph.incoming_arcs)))
    predecessors = np.zeros(arc_table_shape, np.int64)
    arc_costs = np.full(arc_table_shape, np.inf, np.float32)
    for state, arcs in enumerate(graph.incoming_arcs):
        predecessors[state, : len(arcs)] = list(arcs)
        arc_costs[state, : len(arcs)] = list(arcs.values())

    path_scores = np.where(states == 0, 0, -np.inf).astype(np.float32)
    backpointers = []
    for emission_scores in log_probs[:, graph.symbol_ids]:
        arc_scores = path_scores[predecessors] - arc_costs
        best_arcs = arc_scores.argmax(axis=1)
        backpointers.append(predecessors[states, best_arcs])
        path_scores = arc_scores[states, best_arcs] + emission_scores

    state = max(graph.final_states, key=lambda final_state: path_scores[final_state])
    if np.isinf(path_scores[state]):
        return []
    reversed_path = []
    for frame_backpointers in reversed(backpointers):
        reversed_path.append(state)
        state = int(frame_backpointers[state])
    return reversed_path[::-1]


def _add_margins(alignments: list[WordAlignment], frame_count: int) -> list[WordAlignment]:
    """Extend each span by up to `MAX_MARGIN_FRAMES`, but not beyond the midpoint of the gap to the adjacent word.

    CTC posteriors are peaky, so the Viterbi span covers only part of a word's first and last phones.
    """
    spans = _get_aligned_spans(alignments)
    midpoints = [(left_span.stop + right_span.start) // 2 for left_span, right_span in pairwise(spans.values())]
    bounds = pairwise([0, *midpoints, frame_count])
    extended_alignments = list(alignments)
    for (word_index, span), (min_frame, max_frame) in zip(spans.items(), bounds, strict=False):
        start_frame = max(min_frame, span.start - MAX_MARGIN_FRAMES)
        stop_frame = min(max_frame, span.stop + MAX_MARGIN_FRAMES)
        extended_alignments[word_index] = WordAlignment(alignments[word_index].phones, slice(start_frame, stop_frame))
    return extended_alignments


def _get_aligned_spans(alignments: Sequence[WordAlignment]) -> dict[int, slice]:
    """Return the frame span of each word that was not skipped, by word index."""
    return {index: alignment.frames for index, alignment in enumerate(alignments) if alignment.frames}
