"""Finds where to cut maps so that each channel-wise layer reads whole pieces.

Such a layer *ties* each channel of its output to that channel of each operand. Convolutions write
any channels and read any, so they tie nothing. Maps that ties connect are a *family*.
"""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from quadring.onnx_import.graph import FeatureMap, FloatGraph, FloatOperation, Kind, Part, Parts

Cuts = dict[FeatureMap, list[list[int]]]  # the channels of each piece of a map


def channel_wise(graph: FloatGraph) -> list[FloatOperation]:
    layers = (each for each in graph.operations if isinstance(each, FloatOperation))
    return [each for each in layers if each.kind not in (Kind.CONV, Kind.NORM)]


def operands_of(layer: FloatOperation) -> list[Parts]:
    return [parts for parts in (layer.inputs, layer.other, layer.residual) if parts]


def families(graph: FloatGraph) -> list[set[FeatureMap]]:
    found: list[set[FeatureMap]] = []
    for layer in channel_wise(graph):
        maps = {layer.output, *(part.map for part in layer.operands)}
        related = [each for each in found if each & maps]
        found = [each for each in found if each not in related] + [maps.union(*related)]
    return found


def find_cuts(layers: Sequence[FloatOperation]) -> Cuts:
    """Channels stay in one piece only if those that they are tied to do. Tied pieces have their
    channels in the same order.
    """
    named = (each for x in layers for each in (*(part.map for part in x.operands), x.output))
    maps = list(dict.fromkeys(named))
    firsts = dict(zip(maps, accumulate((x.channels for x in maps), initial=0), strict=False))
    ties = [_ties(layer, firsts) for layer in layers]
    piece = np.repeat(np.arange(len(maps)), [each.channels for each in maps])
    rank = np.arange(len(piece))  # becomes the lowest number among a channel's ties, near and far
    before = None
    while (now := (len(np.unique(piece)), rank.sum())) != before:
        before = now
        for tied in (*ties, *reversed(ties)):
            kinds, kind = np.unique(piece[tied], axis=1, return_inverse=True)
            unused = piece.max() + 1 + np.arange(kinds.size).reshape(kinds.shape)
            piece[tied] = unused[:, kind.ravel()]
            np.minimum.at(rank, tied.ravel(), np.tile(rank[tied].min(axis=0), len(tied)))

    cuts = {}
    for each, first in firsts.items():
        own = slice(first, first + each.channels)
        order = np.argsort(rank[own], kind="stable")
        cuts[each] = [order[piece[own][order] == x].tolist() for x in dict.fromkeys(piece[own])]
    return cuts


def _ties(layer: FloatOperation, firsts: dict[FeatureMap, int]) -> np.ndarray:
    """The numbers of the output's channels, and under them those of each operand's."""
    rows = [
        np.concatenate([firsts[part.map] + part.first + np.arange(part.channels) for part in parts])
        for parts in [(Part.whole(layer.output),), *operands_of(layer)]
    ]
    # An operand that repeats a channel is copied anyway.
    return np.array([row for row in rows if len(np.unique(row)) == len(row)])
