"""A MatMul of two computed tensors, as `Q K'`. It sums over channels, so it may first transpose."""

import math
from dataclasses import dataclass

import numpy as np

from quadring.kernels.attention.heads import Problems, check_tokens, head_runs
from quadring.kernels.attention.operands import MAX_IDENTITY, draw_tokens
from quadring.kernels.attention.product import RealProduct
from quadring.kernels.protocol import Operand, Storage
from quadring.onnx_import.graph import FeatureMap, Part
from quadring.onnx_import.operators.qdq import grid_after
from quadring.onnx_import.source import Node, Shape, SourceGraph
from quadring.onnx_import.tokens import Tokens
from quadring.onnx_import.translation import TRANSLATORS, Translation, Unsupported, require
from quadring.onnx_import.views import View, select_channels
from quadring.spec.machine import LANES, groups_of


def translate_product(translation: Translation, node: Node) -> View:
    """Either factor can be Q. Its rows become the result's pixels, and the other's its channels."""
    source, given = translation.source, node.attributes
    require(node.output in source.shapes, "its output's shape is not fixed")
    require(
        given.get("alpha", 1) == 1 and not node.input(2),
        "it scales or offsets a product of two computed tensors",
    )
    views = [translation.sampled(node.input(at)) for at in (0, 1)]
    swaps = given.get("transA"), not given.get("transB")
    left, right = (
        _Factor(view, places.swapaxes(-1, -2) if swap and len(view.shape) > 1 else places)
        for view, swap in zip(views, swaps, strict=True)
        for places in [np.atleast_2d(view.places())]
    )
    batch = np.broadcast_shapes(left.places.shape[:-2], right.places.shape[:-2])
    if left.is_native and right.is_native:
        is_longer = right.places.shape[-2] > left.places.shape[-2]
        swapped = is_longer and not _leads_to_softmax(source, node)
    else:
        swapped = right.is_native
    query, key = (
        each.tokens(translation, node, batch) for each in (left, right)[:: -1 if swapped else 1]
    )
    product = _multiply(translation, node, query, key).view()
    places = product.places().swapaxes(1, 2) if swapped else product.places()
    return product.rearranged(places.reshape(source.shapes[node.output]))


def _leads_to_softmax(source: SourceGraph, node: Node) -> bool:
    """Which needs the rows as they are, so that its axis lies in the channels."""
    for later in source.following(node):
        if later.op not in TRANSLATORS or not TRANSLATORS[later.op].elementwise:
            return later.op == "Softmax"
    return False


@dataclass(frozen=True, eq=False)
class _Factor:
    view: View
    places: np.ndarray  # [..., row, the axis that is summed]

    def _as_stored(self, places: np.ndarray) -> Tokens | None:
        tokens = Tokens.of(self.view.parts, places)
        return tokens if tokens and tokens.is_uniform else None

    @property
    def is_native(self) -> bool:
        return self._as_stored(self.places) is not None

    def tokens(self, translation: Translation, node: Node, batch: Shape) -> Tokens:
        """Its rows as pixels: as they are stored, or transposed, or gathered by a convolution."""
        if tokens := self._as_stored(self.places):
            return tokens.batched(batch)
        *own_batch, count, width = self.places.shape
        if columns := self._as_stored(self.places.swapaxes(-1, -2)):
            require(count <= MAX_IDENTITY, f"it sums over the pixels of {count} channels")
            columns = columns.batched(batch)
            identity = draw_tokens(translation, node, np.eye(count)[None], columns, False)
            problems = (len(columns.pixels),)
            return _multiply(
                translation, node, identity.batched(problems), columns, only_moves=True
            )
        planes = self.places.swapaxes(-1, -2).reshape(-1, count)
        for size in ((count, 1), (1, count)):
            made = translation.gather(node, self.view.rearranged(planes.reshape(1, -1, *size)))
            places = made.places().reshape(*own_batch, width, count).swapaxes(-1, -2)
            if made.is_feature_map and (tokens := Tokens.of(made.parts, places)):
                return tokens.batched(batch)
        raise Unsupported("it multiplies two computed tensors, and not by channels or by pixels")


def _multiply(
    translation: Translation, node: Node, query: Tokens, key: Tokens, only_moves: bool = False
) -> Tokens:
    """`[problem, query, key]`. If it `only_moves` K, then Q is an identity matrix."""
    tokens = int(key.pixels.max()) + 1
    check_tokens(query, tokens)
    heads, (query_table, key_table, _) = Problems(query, key, key).heads()
    width, padded = key_table.shape[1], LANES * groups_of(tokens)
    grid = None if only_moves else grid_after(translation.source, node.output)
    parts = []
    for own, role in head_runs(len(key_table), max(padded, LANES * groups_of(width)), query):
        count, name = len(own), node.output + (":transposed" if only_moves else "") + role
        output = FeatureMap(name, count * padded, *query.size, grid)
        q, k = (
            select_channels(each.parts, table[own].ravel().tolist())
            for each, table in ((query, query_table), (key, key_table))
        )
        operands = (
            Operand("query", q, Storage.CUSTOM if only_moves else Storage.PLAIN, blocks=count),
            Operand("key", k, Storage.SYMMETRIC, blocks=count),
        )
        macs = (
            0 if only_moves else int(np.isin(heads, own).sum()) * math.prod(key.channels.shape[1:])
        )
        translation.operations.append(RealProduct(node, output, (), operands, count, tokens, macs))
        parts += [Part(output, head * padded, tokens) for head in range(count)]
    return Tokens(tuple(parts), heads[..., None] * tokens + key.pixels[:, None], query.pixels)
