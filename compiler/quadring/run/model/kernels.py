"""What the attention kernel and the tail engine make of their UOPs."""

from typing import Any, NamedTuple

import numpy as np

from quadring.bundle.constants import decode_knots
from quadring.run.model.compute import load_requantizer
from quadring.run.model.memory import DieMemory
from quadring.spec.arithmetic import Integers, interpolate, weighted_mean
from quadring.spec.compute import TABLE_WORDS
from quadring.spec.kernels import slot_words
from quadring.spec.machine import LANES, groups_of


def _by_head(memory: DieMemory, index: int, frame: int, rows: range, heads: int) -> np.ndarray:
    stored = memory.read(index, frame, rows).astype(np.float64)
    return stored.reshape(-1, heads, stored.shape[2] // heads).swapaxes(0, 1)


def _logits(memory: DieMemory, body: dict[str, Any], frame: int, rows: range) -> Integers:
    query, key = body["source"], body["source"] + 1
    heads, tokens = body["heads"], body["tokens"]
    queries = _by_head(memory, query, frame, rows, heads) - memory.descriptors[query].zero_point
    keys = _by_head(memory, key, frame, range(memory.descriptors[key].height), heads)
    return (queries @ keys[:, :tokens].swapaxes(1, 2)).astype(np.int64)


def _in_whole_words(sums: Integers) -> Integers:
    return np.pad(sums, [(0, 0), (0, 0), (0, -sums.shape[2] % LANES)])


def attention_weights(memory: DieMemory, body: dict[str, Any], frame: int, rows: range) -> Integers:
    """What the UOP stores in its workspace, one head after another, as `[head, query, token]`."""
    logits, tokens = _logits(memory, body, frame, rows), body["tokens"]
    exponent = load_requantizer(
        memory, body["exponent_parameters"], groups_of(tokens), body["table_address"]
    )
    return exponent(_in_whole_words(logits - logits.max(axis=2, keepdims=True)))


def attend_band(memory: DieMemory, body: dict[str, Any], frame: int, rows: range) -> Integers:
    """The values that the UOP writes to O, as `[row, x, channel]`."""
    if body["product"]:
        sums = _in_whole_words(_logits(memory, body, frame, rows))
    else:
        sums = _weighted_means(memory, body, frame, rows)
    groups = body["heads"] * body["value_groups"]
    requantizer = load_requantizer(memory, body["parameters"], groups, None)
    return requantizer(sums.swapaxes(0, 1).reshape(len(rows), -1, groups * LANES))


def _weighted_means(memory: DieMemory, body: dict[str, Any], frame: int, rows: range) -> Integers:
    """It also writes the workspace."""
    value, workspace = body["source"] + 2, body["source"] + 3
    heads, tokens = body["heads"], body["tokens"]
    values = _by_head(memory, value, frame, range(memory.descriptors[value].height), heads)
    stored_weights = attention_weights(memory, body, frame, rows)
    memory.write(workspace, frame, rows, stored_weights[-1].reshape(len(rows), -1))

    weights = stored_weights[..., :tokens] - memory.descriptors[workspace].zero_point
    mixed = (weights @ values[:, :tokens]).astype(np.int64)
    return weighted_mean(mixed, weights.sum(axis=2, keepdims=True))


class Collection(NamedTuple):
    """A COLLECT's anchors, and the best so far, as rows of (number, corners, logits)."""

    arrivals: Integers
    kept: Integers


class Tail:
    """Keeps the best anchors of a frame, until a MERGE ranks their classes."""

    def __init__(self, memory: DieMemory) -> None:
        self._memory = memory
        self._kept: list[Integers] = []

    def collect(self, body: dict[str, Any], frame: int, rows: range) -> Collection:
        memory, classes = self._memory, body["classes"]
        logits = memory.read(body["source"], frame, rows)[..., :classes]
        distances = memory.read(body["source"] + 1, frame, rows)[..., :4].astype(np.int64)
        y, x = np.meshgrid(rows, range(logits.shape[1]), indexing="ij")
        anchors = body["origin"] + body["step"] * np.stack([x, y, x, y], axis=2)
        corners = np.minimum(anchors + distances * [-1, -1, 1, 1], 2**15 - 1).reshape(-1, 4)
        numbers = body["first_anchor"] + np.arange(len(corners))
        arrivals = np.column_stack([numbers, corners, logits.reshape(-1, classes)])

        table = np.concatenate([*self._kept, arrivals])
        self._kept = [table[np.lexsort((table[:, 0], -table[:, 5:].max(axis=1)))[: body["keep"]]]]
        # Whatever shared the replay store's words would be lost on the RTL too.
        memory.sram[body["store"] :][: (body["keep"] + 1) * slot_words(classes)] = 0
        return Collection(arrivals, self._kept[0])

    def merge(self, body: dict[str, Any], results: int) -> Integers:
        """The values that the UOP writes, as `[row, 1, channel]`."""
        (kept,), self._kept = self._kept, []
        logits = kept[:, 5:].reshape(-1)
        best = np.argsort(-logits, kind="stable")[:results]
        knots = decode_knots(self._memory.words(body["table_address"], TABLE_WORDS))
        anchors, classes = np.divmod(best, body["classes"])
        rows = np.zeros((results, 1, LANES), np.int64)
        scores = interpolate(knots, logits[best])
        rows[: len(best), 0, :6] = np.column_stack([kept[anchors, 1:5], scores, classes])
        return rows
