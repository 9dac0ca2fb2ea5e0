"""Pools with `auto_pad` set to SAME, on which onnxruntime departs from ONNX."""

import onnx

from quadring.onnx_import.source import Node


def _same_pools(graph: onnx.GraphProto) -> list[Node]:
    pools = (Node(each, "", 0) for each in graph.node if each.op_type.endswith("Pool"))
    return [each for each in pools if each.attributes.get("auto_pad", "").startswith("SAME")]


def has_dilated_same_pool(graph: onnx.GraphProto) -> bool:
    """onnxruntime pads such a pool as if it had no dilation."""
    return any(max(each.attributes.get("dilations", [1])) > 1 for each in _same_pools(graph))


def shifts_windows(auto_pad: str, needed: int) -> bool:
    """Whether onnxruntime moves the windows inwards, where they need a negative padding."""
    return needed < (-1 if auto_pad == "SAME_UPPER" else -2)


def spell_out_same_padding(model: onnx.ModelProto) -> None:
    """Gives explicit pads to the pools that neither engine pads as ONNX defines.

    Those are the dilated ones, and those whose stride passes over the last pixels: onnxruntime
    finds a negative padding for them, and the reference evaluator another shape.
    """
    if not (pools := _same_pools(model.graph)):
        return
    graph = onnx.shape_inference.infer_shapes(model, data_prop=True).graph
    sizes = {
        each.name: [dim.dim_value for dim in each.type.tensor_type.shape.dim[2:]]
        for each in (*graph.input, *graph.value_info, *graph.output)
    }
    for pool in pools:
        given, size = pool.attributes, sizes.get(pool.proto.input[0])
        if not size or 0 in size:
            continue
        strides, dilations = (given.get(name, [1] * len(size)) for name in ("strides", "dilations"))
        axes = zip(size, given["kernel_shape"], strides, dilations, strict=True)
        needs = [(taps - 1) * gap - (length - 1) % stride for length, taps, stride, gap in axes]
        if (min(needs) >= 0 and max(dilations) == 1) or shifts_windows(
            given["auto_pad"], min(needs)
        ):
            continue
        less, more = ([(max(each, 0) + odd) // 2 for each in needs] for odd in (0, 1))
        pads = less + more if given["auto_pad"] == "SAME_UPPER" else more + less
        kept = [each for each in pool.proto.attribute if each.name not in ("auto_pad", "pads")]
        del pool.proto.attribute[:]
        pool.proto.attribute.extend([*kept, onnx.helper.make_attribute("pads", pads)])
