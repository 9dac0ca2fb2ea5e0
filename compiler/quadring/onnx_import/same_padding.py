"""Pools with `auto_pad` set to SAME, on which onnxruntime departs from ONNX."""

import onnx

from quadring.onnx_import.source import Node


def _same_pools(graph: onnx.GraphProto) -> list[Node]:
    pools = (Node(each, "", 0) for each in graph.node if each.op_type.endswith("Pool"))
    return [each for each in pools if each.attributes.get("auto_pad", "").startswith("SAME")]


def has_dilated_same_pool(graph: onnx.GraphProto) -> bool:
    """onnxruntime pads such a pool as if it had no dilation."""
    return any(max(each.attributes.get("dilations", [1])) > 1 for each in _same_pools(graph))


def unpad_single_taps(graph: onnx.GraphProto) -> None:
    """TensorFlow subsamples with a 1×1 pool, for which onnxruntime may find a padding of −1."""
    for pool in _same_pools(graph):
        if (
            max(pool.attributes["kernel_shape"]) == 1
            and max(pool.attributes.get("strides", [1])) <= 2
        ):
            next(each for each in pool.proto.attribute if each.name == "auto_pad").s = b"VALID"
