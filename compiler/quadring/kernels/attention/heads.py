"""Lays attention's problems out as the hardware's heads.

A *problem* is one head of one of the model's batches: some queries, with their keys and values. A
hardware head runs all the pixels of Q against the first pixels of K. So problems that differ in
their channels are heads of their own, and those that differ in their pixels need more work.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from quadring.kernels.attention.biased import RealBiasedAttention, most_bias_channels
from quadring.kernels.attention.operands import Rows, draw_tokens, read_already
from quadring.kernels.attention.real import RealAttention
from quadring.kernels.protocol import Operand, Storage
from quadring.onnx_import.graph import FeatureMap, Kind, Part, Window
from quadring.onnx_import.limits import MAX_CHANNELS
from quadring.onnx_import.operators.constant_map import draw_map
from quadring.onnx_import.operators.depth_to_space import interleave
from quadring.onnx_import.operators.qdq import grid_after
from quadring.onnx_import.source import Node
from quadring.onnx_import.tokens import Tokens, filled_in, number_distinct
from quadring.onnx_import.translation import Translation, check_size, require
from quadring.onnx_import.views import View, select_channels
from quadring.spec.kernels import MAX_HEADS, MAX_QUERIES, MAX_TOKENS
from quadring.spec.machine import LANES, groups_of

MAX_BIASES = 1 << 24  # heads, times the pixels of Q, times tokens

_INTERLEAVINGS = (4, 2)  # the sides of the squares whose pixels may belong to different problems


@dataclass(frozen=True, eq=False)
class Problems:
    """`softmax(scale * Q K' + bias) V`, for each entry of their first axis."""

    query: Tokens
    key: Tokens
    value: Tokens
    scale: float = 1.0
    bias: np.ndarray | None = None  # [problem, query, key], with minus infinity for a mask
    only_softmax: bool = False  # K and V are identity matrices, which the model does not have

    @classmethod
    def of(
        cls, translation: Translation, node: Node, query: Rows, key: Rows, value: Rows
    ) -> Problems:
        """Draws the constant operands. Keys and their values must have the same pixels."""
        near = next(each for each in (key, value, query) if isinstance(each, Tokens))
        if not isinstance(key, Tokens):
            near = key = draw_tokens(translation, node, key, near, near is value)
        if not isinstance(value, Tokens):
            value = draw_tokens(translation, node, value, key, in_its_pixels=True)
        if not isinstance(query, Tokens):
            query = draw_tokens(translation, node, query, near, in_its_pixels=False)
        require(
            key.is_uniform and value.is_uniform and np.array_equal(key.pixels, value.pixels),
            "a head's keys and values must be the same pixels of their maps",
        )
        return cls(query, key, value)

    def heads(self) -> tuple[np.ndarray, list[np.ndarray]]:
        """Each query's head; and each head's channels of Q, K and V."""
        count, queries, _ = self.query.channels.shape
        shared = (each.channels[:, :1].repeat(queries, 1) for each in (self.key, self.value))
        tables = [each.reshape(count * queries, -1) for each in (self.query.channels, *shared)]
        heads, firsts = number_distinct(np.concatenate(tables, axis=1))
        return heads.reshape(count, queries), [each[firsts] for each in tables]


def check_tokens(query: Tokens, tokens: int) -> None:
    require(query.size[1] <= MAX_QUERIES, f"a row has at most {MAX_QUERIES} tokens")
    require(tokens <= MAX_TOKENS, f"there are at most {MAX_TOKENS} tokens")


def head_runs(heads: int, widest: int, query: Tokens) -> Iterator[tuple[np.ndarray, str]]:
    """As many heads of so many channels as one UOP can have; and an ending for their map's name."""
    check_size(widest, query.size)
    at_once = min(MAX_HEADS, MAX_CHANNELS // widest)
    for first in range(0, heads, at_once):
        yield np.arange(heads)[first : first + at_once], f":heads{first}" if heads > at_once else ""


def emit_attention(
    translation: Translation, nodes: tuple[Node, ...], name: str, problems: Problems
) -> View:
    """The view of the results, as `[problem, query, feature]`. `name` is their ONNX value's."""
    if side := _interleaving(problems):
        return _phase_by_phase(translation, nodes, name, problems, side)
    query, tokens = problems.query, int(problems.key.pixels.max()) + 1
    check_tokens(query, tokens)
    heads, tables = problems.heads()
    bias = _bias_by_pixel(problems, heads, tokens)
    key_width, width = tables[0].shape[1], tables[2].shape[1]
    padded, extra = (
        LANES * groups_of(width),
        0 if bias is None else most_bias_channels(_key_kinds(bias)),
    )
    widest = max(padded, LANES * (groups_of(key_width) + groups_of(extra)))
    keys = 0 if problems.only_softmax else problems.key.pixels.shape[1]
    grid = grid_after(translation.source, name)

    parts = []
    for own, role in head_runs(len(tables[0]), widest, query):
        count = len(own)
        mixed = FeatureMap(name + role, count * padded, *query.size, grid)
        operands = _operands(problems, [table[own] for table in tables])
        macs = int(np.isin(heads, own).sum()) * keys * (key_width + width)
        operation = RealAttention(
            nodes[0], mixed, nodes[1:], operands, count, problems.scale, tokens, macs
        )
        if bias is not None:
            operation = _with_bias(translation, operation, problems, bias[own])
        translation.operations.append(operation)
        parts += [Part(mixed, head * padded, width) for head in range(count)]
    return Tokens(tuple(parts), heads[..., None] * width + np.arange(width), query.pixels).view()


def _operands(problems: Problems, tables: list[np.ndarray]) -> tuple[Operand, ...]:
    query, key, value = (
        select_channels(each.parts, table.ravel().tolist())
        for each, table in zip((problems.query, problems.key, problems.value), tables, strict=True)
    )
    # The array loads K and V as weights. A positional convolution reads V as well.
    heads, weights = len(tables[0]), Storage.CUSTOM if problems.only_softmax else Storage.SYMMETRIC
    return (
        Operand("query", query, blocks=heads),
        Operand("key", key, weights, blocks=heads),
        Operand("value", value, weights, blocks=heads, shared=not problems.only_softmax),
    )


def _bias_by_pixel(problems: Problems, heads: np.ndarray, tokens: int) -> np.ndarray | None:
    """`[head, pixel of Q, pixel of K]`. It also hides the pixels that are not a query's keys."""
    queries, keys = problems.query.pixels, problems.key.pixels
    require(np.diff(np.sort(keys)).all(), "it has a key twice")
    if problems.bias is None and keys.shape[1] == tokens:
        return None
    shape = int(heads.max()) + 1, math.prod(problems.query.size), tokens
    require(math.prod(shape) <= MAX_BIASES, f"its bias or mask has over {MAX_BIASES:,} values")
    is_query = np.zeros(shape[:2], bool)
    is_query[heads, queries] = True
    require(is_query.sum() == queries.size, "it has a query twice")
    bias = np.full(shape, -np.inf, np.float32)
    given = 0 if problems.bias is None else problems.bias
    bias[heads[..., None], queries[..., None], keys[:, None]] = given
    return np.stack([filled_in(*each) for each in zip(bias, is_query, strict=True)])


def _key_kinds(bias: np.ndarray) -> int:
    return len(number_distinct(np.moveaxis(bias, 2, 0))[1])


def _with_bias(
    translation: Translation, plain: RealAttention, problems: Problems, bias: np.ndarray
) -> RealBiasedAttention:
    """Pixels with the same biases are of one kind, and a drawn map has a channel for each kind."""
    operands, examples = list(plain.inputs), []
    for axis, role, near in ((1, "query_kinds", problems.query), (2, "key_kinds", problems.key)):
        kinds, firsts = number_distinct(np.moveaxis(bias, axis, 0))
        planes = np.zeros((len(firsts), math.prod(near.size)))
        planes[kinds, np.arange(len(kinds))] = 1
        view = read_already(translation, near)
        drawn = draw_map(translation, plain.node, view, planes.reshape(-1, *near.size))
        operands.append(Operand(role, (drawn,), Storage.CUSTOM))
        examples.append(firsts)
    table = bias[:, examples[0]][:, :, examples[1]]
    return RealBiasedAttention(**vars(replace(plain, inputs=tuple(operands))), table=table)


def _phases(tokens: Tokens, side: int) -> np.ndarray:
    rows, columns = np.divmod(tokens.pixels, tokens.size[1])
    return rows % side * side + columns % side


def _interleaving(problems: Problems) -> int | None:
    """The side of the squares, if each problem has just one place in them, and not all the same."""
    operands = problems.query, problems.key, problems.value
    for side in _INTERLEAVINGS:
        if not any(length % side for each in operands for length in each.size):
            phases = [_phases(each, side) for each in operands]
            if all(np.all(each == each[:, :1]) for each in phases) and np.ptp(phases[1]):
                return side
    return None


def _phase_by_phase(
    translation: Translation, nodes: tuple[Node, ...], name: str, problems: Problems, side: int
) -> View:
    """Each square becomes one pixel, so that problems differ in their channels. It is undone."""
    query, key, value = (
        _squares_as_pixels(translation, nodes[0], each, side)
        for each in (problems.query, problems.key, problems.value)
    )
    coarse = replace(problems, query=query, key=key, value=value)
    mixed = emit_attention(translation, nodes, name, coarse)
    made = mixed.places() // math.prod(mixed.size)
    channels = problems.heads()[0][..., None] * made.shape[2] + np.arange(made.shape[2])
    picked = np.zeros((channels.max() + 1, side * side), np.int64)
    phases = _phases(problems.query, side)[..., None]
    picked[channels, phases] = made
    require(np.all(picked[channels, phases] == made), "it has a query twice")
    fine = interleave(translation, nodes[0], View.of(*mixed.parts), picked)
    return Tokens(fine.parts, channels, problems.query.pixels).view()


def _squares_as_pixels(translation: Translation, node: Node, tokens: Tokens, side: int) -> Tokens:
    used, numbers = np.unique(tokens.channels, return_inverse=True)
    count, (height, width) = side * side * len(used), tokens.size
    inputs = select_channels(tokens.parts, used.tolist())
    packed = translation.emit(
        node,
        Kind.CONV,
        inputs,
        size=(height // side, width // side),
        role="squares",
        window=Window((side, side), (side, side)),
        weights=np.eye(count).reshape(count, side, side, -1).transpose(0, 3, 1, 2),
        bias=np.zeros(count),
        selects=True,
        density=0,
    )
    rows, columns = np.divmod(tokens.pixels, width)
    channels = _phases(tokens, side)[..., None] * len(used) + numbers.reshape(tokens.channels.shape)
    return Tokens((packed,), channels, rows // side * (width // side) + columns // side)
