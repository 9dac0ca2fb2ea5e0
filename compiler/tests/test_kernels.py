"""Attention and the end-to-end tail, in every spelling, against onnxruntime."""

import copy
from dataclasses import replace

import numpy as np
import onnx
import pytest
from front_end import (
    builder,
    check_against_onnxruntime,
    check_contract,
    host_operators,
    imported,
    kinds,
    onnxruntime_runner,
    quantized,
    run_float,
    run_integer,
)
from onnx import TensorProto, numpy_helper

from quadring.errors import QuadringError
from quadring.examples import ExportStyle, Network, random_network, yolo_like_network
from quadring.examples.kernel_blocks import GATHERINGS, SCALINGS, attention, end_to_end_tail
from quadring.quantize.error_meter import detection_distance
from quadring.quantize.graph import Segment

PLAIN = ExportStyle()


def attention_network(style=PLAIN, size=(3, 5), heads=2, key_width=16, value_width=16):
    net = builder((1, 6, *size), style.opset)
    mixed = attention(net, net.input, heads, key_width, value_width, style)
    return net.finish(net.conv(mixed, 8))


def tail_network(style=PLAIN, size=(6, 10), classes=3, keep=12, levels=3):
    """Its logits are `4 * pixel - 3`, give or take, so equal pixels tie exactly on the dies too."""
    net = builder((1, classes, *size), style.opset)
    x, heads = net.input, []
    for level in range(levels):
        logits = net.node("Conv", x, 4 * np.eye(classes)[:, :, None, None], np.full(classes, -3.0))
        heads.append((net.conv(x, 4), logits, 8 << level))
        x = net.node("MaxPool", x, kernel_shape=[1, 1], strides=[2, 2])
    return net.finish(end_to_end_tail(net, heads, keep, style))


def nodes_of(network, op):
    return [node for node in network.model.graph.node if node.op_type == op]


def set_attribute(node, name, value):
    kept = [each for each in node.attribute if each.name != name]
    del node.attribute[:]
    node.attribute.extend([*kept, onnx.helper.make_attribute(name, value)])


def change_constant(network, name, change):
    (tensor,) = (each for each in network.model.graph.initializer if each.name == name)
    tensor.CopyFrom(numpy_helper.from_array(change(numpy_helper.to_array(tensor).copy()), name))


@pytest.mark.parametrize(
    "style",
    [
        *(ExportStyle(scaling=scaling) for scaling in SCALINGS),
        ExportStyle(opset=11, slices=True),
        ExportStyle(opset=21, scaling="both", tokens_first=True),
    ],
)
def test_attention_needs_no_copy_however_it_is_spelt(tmp_path, style):
    model = check_against_onnxruntime(tmp_path, attention_network(style), 0.04, host_ops=False)
    assert kinds(model) == ["conv", "conv", "conv", "Attention", "depthwise", "conv"]
    *_, kernel, position, _ = model.graph.layers
    assert position.inputs == (kernel.value,) and position.residual == Segment.whole(kernel.output)
    assert len({segment.tensor.scale[0] for segment in kernel.operands}) == 3


@pytest.mark.parametrize(
    ("size", "heads", "key_width", "value_width"),
    [((1, 1), 2, 8, 16), ((4, 4), 1, 16, 16), ((2, 7), 1, 3, 5), ((5, 2), 3, 20, 9)],
)
def test_attention_of_any_shape(tmp_path, size, heads, key_width, value_width):
    network = attention_network(PLAIN, size, heads, key_width, value_width)
    model = check_against_onnxruntime(tmp_path, network, 0.04, host_ops=False)
    assert model.graph.layers[kinds(model).index("Attention")].heads == heads


def test_attention_with_keys_on_the_left_and_operands_from_activations(tmp_path):
    net = builder((1, 6, 3, 4))
    q, k, v = (
        net.node("Reshape", net.silu(net.conv(net.input, 16)), [1, 16, 12]) for _ in range(3)
    )
    logits = net.node("MatMul", net.node("Transpose", k, perm=[0, 2, 1]), q)
    mixed = net.node("MatMul", v, net.node("Softmax", logits, axis=1))
    network = net.finish(net.conv(net.node("Reshape", mixed, [1, 16, 3, 4]), 4))
    assert "Attention" in kinds(check_against_onnxruntime(tmp_path, network, 0.04, host_ops=False))


def test_a_softmax_over_the_wrong_axis_is_refused(tmp_path):
    network = attention_network()
    set_attribute(nodes_of(network, "Softmax")[0], "axis", 2)
    with pytest.raises(QuadringError, match=r"\(MatMul\).*attention kernel: it does not compute"):
        imported(tmp_path, network)


@pytest.mark.parametrize(
    ("options", "limit"),
    [({"size": (1, 257)}, "256 tokens"), ({"size": (64, 64)}, "4095")],
)
def test_attention_beyond_the_hardware_is_refused(tmp_path, options, limit):
    with pytest.raises(QuadringError, match=f"at most {limit}"):
        imported(tmp_path, attention_network(**options))


def test_attention_whose_weights_are_an_output_is_not_replaced(tmp_path):
    network = attention_network()
    outputs = [nodes_of(network, "Softmax")[0].output[0], network.model.graph.output[0].name]
    model = quantized(tmp_path, network, outputs=outputs)
    assert kinds(model).count("Product") == 3 and not host_operators(model)


@pytest.mark.parametrize("seed", range(6))
def test_random_networks_with_attention(tmp_path, seed):
    network = random_network(np.random.default_rng(seed), 8, attention=True)
    model = imported(tmp_path, network, host_ops=False)
    check_contract(quantized(tmp_path, network))
    x = network.samples[:1]
    for name, want in onnxruntime_runner(network.model)(x).items():
        np.testing.assert_allclose(run_float(model, x)[name], want, atol=1e-4 * np.abs(want).max())


def check_detections(folder, network):
    """Row for row, on frames where many scores tie, where all do, and where they only rise."""
    shape = (1, *network.samples.shape[1:])
    coarse = np.random.default_rng(1).integers(0, 4, shape) * 85
    rising = np.arange(np.prod(shape)).reshape(shape) * 255 // np.prod(shape)
    frames = np.concatenate([coarse, np.full(shape, 51), rising]).astype(np.float32) / 255
    network = Network(network.model, np.concatenate([network.samples, frames]))
    model = quantized(folder, network, host_ops=False)
    exact, reference = imported(folder, network), onnxruntime_runner(network.model)
    assert kinds(model)[-1] == "TopK"
    for x in frames[:, None]:
        ((name, want),) = reference(x).items()
        np.testing.assert_allclose(run_float(exact, x)[name], want, atol=1e-4)
        got = run_integer(model, x)[name]
        assert got.shape == want.shape and np.array_equal(got[..., 5], want[..., 5])
        np.testing.assert_allclose(got[..., :4], want[..., :4], atol=0.5)
        np.testing.assert_allclose(got[..., 4], want[..., 4], atol=3e-4)


@pytest.mark.parametrize(
    "style",
    [
        *(ExportStyle(gathering=gathering) for gathering in GATHERINGS),
        ExportStyle(opset=11, gathering="tile", joined_levels=True),
        ExportStyle(opset=21, slices=True, late_sigmoid=True),
    ],
)
def test_the_tail_keeps_the_graphs_order_however_it_is_spelt(tmp_path, style):
    check_detections(tmp_path, tail_network(style))


@pytest.mark.parametrize(
    "options",
    [
        {"keep": 60 + 15 + 6},
        {"keep": 1},
        {"classes": 1},
        {"classes": 4},
        {"classes": 4, "style": ExportStyle(joined_levels=True)},
        {"classes": 19, "levels": 1},
        {"size": (1, 2), "keep": 4},
        {"size": (17, 3), "levels": 4},
    ],
    ids=str,
)
def test_tails_of_any_shape(tmp_path, options):
    check_detections(tmp_path, tail_network(**options))


def test_a_tail_with_its_shape_arithmetic_left_in(tmp_path):
    network = tail_network()
    graph, nodes = network.model.graph, []
    for node in graph.node:
        if node.op_type == "Expand":
            measured, wanted = f"{node.name}_shape", f"{node.name}_wanted"
            nodes.append(onnx.helper.make_node("Shape", [node.input[0]], [measured]))
            nodes.append(onnx.helper.make_node("Mul", [measured, node.input[1]], [wanted]))
            node.input[1] = wanted
        nodes.append(copy.deepcopy(node))
    del graph.node[:]
    graph.node.extend(nodes)
    check_detections(tmp_path, network)


def smallest_first(network):
    set_attribute(nodes_of(network, "TopK")[1], "largest", 0)


def uneven_anchors(network):
    change_constant(network, nodes_of(network, "Sub")[0].input[0], np.sqrt)


def one_pixel_off(network):
    def moved(anchors):
        anchors[0, 0, 37] += 1
        return anchors

    change_constant(network, nodes_of(network, "Sub")[0].input[0], moved)


def other_score(network):
    nodes_of(network, "Sigmoid")[0].op_type = "HardSigmoid"


@pytest.mark.parametrize("change", [smallest_first, uneven_anchors, one_pixel_off, other_score])
def test_a_tail_that_computes_something_else_stays_on_the_host(tmp_path, change):
    network = tail_network()
    change(network)
    model, x = imported(tmp_path, network), network.samples[:1]
    (warning,) = model.warnings
    assert "(TopK) runs on the host: it does not fit the end-to-end tail kernel" in warning
    ((name, want),) = onnxruntime_runner(network.model)(x).items()
    np.testing.assert_allclose(run_float(model, x)[name], want, atol=1e-4)


def test_a_tail_that_keeps_too_many_stays_on_the_host(tmp_path):
    model = quantized(tmp_path, tail_network(size=(24, 24), keep=512))
    assert "TopK" in host_operators(model) and "K is 1 to 511" in model.warnings[0]


def test_the_host_reads_the_detections(tmp_path):
    net = builder((1, 3, 4, 4))
    table = end_to_end_tail(net, [(net.conv(net.input, 4), net.conv(net.input, 2), 8)], 5, PLAIN)
    network = net.finish(table, net.node("Mul", table, 2.0))
    model = quantized(tmp_path, network)
    assert host_operators(model) == ["Mul"] and kinds(model)[-1] == "TopK"
    plain, doubled = run_integer(model, network.samples[:1]).values()
    np.testing.assert_array_equal(doubled, 2 * plain)


def test_a_detector_in_float16(tmp_path):
    network = yolo_like_network(0)
    graph = network.model.graph
    scales = {node.input[2] for node in nodes_of(network, "Resize")}
    for tensor in graph.initializer:
        if tensor.data_type == TensorProto.FLOAT and tensor.name not in scales:
            change_constant(network, tensor.name, lambda array: array.astype(np.float16))
    for value in (*graph.input, *graph.output):
        value.type.tensor_type.elem_type = TensorProto.FLOAT16
    set_attribute(nodes_of(network, "Cast")[0], "to", TensorProto.FLOAT16)
    assert {"Attention", "TopK"} <= set(kinds(quantized(tmp_path, network, host_ops=False)))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"size": (24, 40), "classes": 17, "keep": 300, "heads": 3, "value_width": 8},
        {"style": replace(PLAIN, opset=12, scaling="product", gathering="tile", slices=True)},
    ],
    ids=str,
)
def test_the_yolo_like_network_needs_no_host(tmp_path, options):
    network = yolo_like_network(1, **options)
    for node in network.model.graph.node:
        node.name = ""
    model, x = quantized(tmp_path, network, method="auto", host_ops=False), network.samples[:1]
    ((name, want),) = onnxruntime_runner(network.model)(x).items()
    np.testing.assert_allclose(run_float(imported(tmp_path, network), x)[name], want, atol=1e-3)
    loss, most = detection_distance(run_integer(model, x)[name], want)
    assert loss < 0.1 * most


def test_detection_distance_ignores_order_and_sees_boxes_scores_and_classes():
    table = np.array([[0, 0, 10, 10, 1.0, 2], [20, 20, 30, 30, 0.5, 7]])
    assert detection_distance(table[::-1], table) == (0, 2.5)
    half_the_box, other_class, weaker = table.copy(), table.copy(), table.copy()
    half_the_box[0, 2], other_class[0, 5], weaker[0, 4] = 5, 3, 0.75
    assert detection_distance(half_the_box, table)[0] == 2 * 0.5
    assert detection_distance(other_class, table)[0] == 2 * 1.0
    assert detection_distance(weaker, table)[0] == (1 + 0.75) * 0.25
