"""A Concat of tokens. Each operand gets rows of its own in a new map, and constants come last."""

import math

import numpy as np

from quadring.onnx_import.graph import Parts
from quadring.onnx_import.operators.constant_map import draw_map
from quadring.onnx_import.source import Node
from quadring.onnx_import.tokens import Tokens, filled_in
from quadring.onnx_import.translation import Translation, Unsupported, require
from quadring.onnx_import.views import View, select_channels


def read_joined(translation: Translation, node: Node) -> dict[int, Tokens] | None:
    """The computed operands by their positions, if each step along the axis is one pixel."""
    found = {}
    for at, name in enumerate(node.proto.input):
        if name not in translation.source.constants:
            view = translation.sampled(name)
            tokens = Tokens.of(view.parts, _as_rows(node, view.places()))
            if tokens is None or not tokens.is_uniform:
                return None
            found[at] = tokens
    return found


def join_tokens(translation: Translation, node: Node) -> View:
    """The largest map comes first, so that the tokens are mostly the map's first pixels."""
    if (computed := read_joined(translation, node)) is None:
        raise Unsupported("it joins constants or maps of different sizes, and not as tokens")
    translation.require_before_much_work(node)
    constants = {
        at: _as_rows(node, translation.constant(name)).astype(np.float64)
        for at, name in enumerate(node.proto.input)
        if at not in computed
    }
    width = max(each.size[1] for each in computed.values())
    top = sum(each.size[0] for each in computed.values()) * width
    count = sum(map(len, constants.values()))
    size = -(-(top + count) // width), width

    pixels, row = {}, 0
    joined: Parts = ()
    for at, tokens in sorted(computed.items(), key=lambda each: -math.prod(each[1].size)):
        parts = select_channels(tokens.parts, tokens.channels[0].tolist())
        joined = (translation.shifted(node, parts, (-row, 0), size, residual=joined),)
        y, x = np.divmod(tokens.pixels, tokens.size[1])
        pixels[at], row = (y + row) * width + x, row + tokens.size[0]
    channels = joined[0].channels
    if count:
        values = np.zeros((math.prod(size), channels))
        for at, rows in constants.items():
            pixels[at], top = top + np.arange(len(rows)), top + len(rows)
            values[pixels[at]] = rows
        require(np.isfinite(values).all(), "its constant is not finite")
        planes = filled_in(values, np.arange(len(values)) < top).T.reshape(-1, *size)
        joined = (draw_map(translation, node, View.of(*joined), planes, added_to=joined),)

    order = np.concatenate([pixels[at] for at in sorted(pixels)])
    places = order[:, None] + np.arange(channels) * math.prod(size)
    axis, shape = node.attributes["axis"], list(translation.source.shapes[node.output])
    tokens_first = places.reshape(shape.pop(axis), *shape)
    return View.of(*joined).rearranged(np.moveaxis(tokens_first, 0, axis))


def _as_rows(node: Node, array: np.ndarray) -> np.ndarray:
    rows = np.moveaxis(array, node.attributes["axis"], 0)
    return rows.reshape(len(rows), math.prod(rows.shape[1:]))
