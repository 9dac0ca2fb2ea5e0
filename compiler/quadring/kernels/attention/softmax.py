"""A Softmax over channels is attention whose keys and values are both the identity matrix."""

import math
from dataclasses import replace

import numpy as np

from quadring.kernels.attention.heads import Problems, emit_attention
from quadring.kernels.attention.operands import MAX_IDENTITY
from quadring.onnx_import.source import SOFTMAX_BY_AXIS, Node
from quadring.onnx_import.tokens import Tokens
from quadring.onnx_import.translation import Translation, Unsupported, require
from quadring.onnx_import.views import View


def translate_softmax(translation: Translation, node: Node) -> View:
    translation.require_before_much_work(node)
    view, by_axis = (
        translation.sampled(node.input(0)),
        translation.source.opsets[""] >= SOFTMAX_BY_AXIS,
    )
    rank, axis = len(view.shape), node.attributes.get("axis", -1 if by_axis else 1)
    axes = [axis % rank] if by_axis else list(range(axis % rank, rank))
    count, last_axes = math.prod(view.shape[each] for each in axes), range(-len(axes), 0)
    moved = np.moveaxis(view.places(), axes, last_axes)
    if (query := Tokens.of(view.parts, moved.reshape(1, -1, count))) is None:
        raise Unsupported("it spans several pixels, and is no part of attention")
    require(count <= MAX_IDENTITY, f"it spans more than {MAX_IDENTITY} channels")
    identity = np.eye(count)[None]
    problems = replace(Problems.of(translation, node, query, identity, identity), only_softmax=True)
    shares = emit_attention(translation, (node,), node.output, problems)
    return shares.rearranged(np.moveaxis(shares.places().reshape(moved.shape), last_axes, axes))
