"""Each operator and attribute against onnxruntime."""

import itertools
from pathlib import Path

import numpy as np
import onnx
import pytest
from front_end import (
    builder,
    check_against_onnxruntime,
    host_operators,
    imported,
    kinds,
    onnxruntime_runner,
)

from quadring.errors import QuadringError
from quadring.onnx_import.operators.__main__ import operator_table
from quadring.onnx_import.operators.activations import FUNCTIONS


def check_on_dies(folder, net, *outputs, tolerance=0.02):
    return check_against_onnxruntime(folder, net.finish(*outputs), tolerance, host_ops=False)


def refusal(folder, net, x):
    """The message for a value that cannot be made on the dies, once a layer reads it."""
    with pytest.raises(QuadringError, match="cannot run on the accelerator") as error:
        imported(folder, net.finish(net.conv(x, 4)))
    return str(error.value)


@pytest.mark.parametrize(
    ("kernel", "attributes"),
    [
        (1, {}),
        (7, {"strides": [2, 2]}),
        ((1, 5), {"strides": [3, 1]}),
        ((4, 2), {"pads": [3, 0, 1, 2]}),
        (1, {"pads": [2, 1, 0, 3]}),
        (3, {"dilations": [2, 3], "pads": [2, 3, 2, 3]}),
        (4, {"auto_pad": "SAME_UPPER", "strides": [2, 3]}),
        (4, {"auto_pad": "SAME_LOWER", "strides": [2, 3]}),
        (3, {"auto_pad": "VALID", "kernel_shape": [3, 3]}),
        (3, {"strides": [40, 40]}),
    ],
)
@pytest.mark.parametrize(
    ("group", "channels", "kind"),
    [(1, 7, "conv"), (3, 9, "conv"), (6, 6, "depthwise"), (6, 12, "conv")],
)
def test_convolution(tmp_path, kernel, attributes, group, channels, kind):
    net = builder((1, 6, 9, 8))
    y = net.conv(net.input, channels, kernel, group=group, **attributes)
    assert kinds(check_on_dies(tmp_path, net, y)) == [kind]


STEPS = {"Sign": {}, "Shrink": {"bias": 0.2, "lambd": 0.4}, "ThresholdedRelu": {"alpha": 0.3}}
ACTIVATIONS = [
    *((name, {}) for name in FUNCTIONS if name not in ("Log", "Sqrt", "Reciprocal", *STEPS)),
    ("Celu", {"alpha": 0.5}),
    ("Elu", {"alpha": 0.3}),
    ("Gelu", {"approximate": "tanh"}),
    ("HardSigmoid", {"alpha": 0.9, "beta": 0.3}),
    ("LeakyRelu", {"alpha": 0.3}),
    ("Selu", {"alpha": 0.7, "gamma": 2.0}),
    ("Swish", {"alpha": 3.0}),
]


@pytest.mark.parametrize(("operator", "attributes"), ACTIVATIONS)
def test_activation_is_a_table_in_the_layer_before(tmp_path, operator, attributes):
    net = builder(opset=24 if operator == "Swish" else 21)
    y = net.node(operator, net.conv(net.input, 7, 3), **attributes)
    (layer,) = check_on_dies(tmp_path, net, y).graph.layers
    assert layer.requantizer.table is not None


@pytest.mark.parametrize("operator", ["Log", "Sqrt", "Reciprocal"])
def test_function_that_is_undefined_near_its_inputs(tmp_path, operator):
    net = builder()
    y = net.node(operator, net.node("Add", net.input, 0.5))
    assert kinds(check_on_dies(tmp_path, net, y, tolerance=1e-4)) == ["sum"]


@pytest.mark.parametrize("operator", STEPS)
def test_function_with_a_step(tmp_path, operator):
    net = builder()
    y = net.node(operator, net.node("Sub", net.input, 0.503), **STEPS[operator])
    assert kinds(check_on_dies(tmp_path, net, y, tolerance=1e-3)) == ["sum"]


CHAINS = {
    "where": lambda net, x: net.node(
        "Where", net.node("Greater", x, 0.0), x, net.node("Mul", x, 0.1)
    ),
    "where, with a scalar": lambda net, x: net.node(
        "Where", net.node("LessOrEqual", 0.5, x), 0.5, x
    ),
    "three operands": lambda net, x: net.node("Max", 0.1, -1.0, x, net.node("Neg", x)),
    "silu": lambda net, x: net.silu(x),
    "hard-swish": lambda net, x: net.node(
        "Div", net.node("Mul", x, net.node("Clip", net.node("Add", x, 3.0), 0.0, 6.0)), 6.0
    ),
    "mish": lambda net, x: net.node("Mul", net.node("Tanh", net.node("Softplus", x)), x),
    "leaky": lambda net, x: net.node("Max", x, net.node("Mul", 0.2, x)),
    "scalars first": lambda net, x: net.node("Div", 2.0, net.node("Sub", 9.0, x)),
    "square": lambda net, x: net.node("Pow", net.node("Sum", x, x), 2.0),
    "one slope": lambda net, x: net.node("PRelu", x, np.full((7, 1, 1), 0.25)),
    "through a view": lambda net, x: net.node("Tanh", net.node("Flatten", net.node("Relu", x))),
}


@pytest.mark.parametrize("chain", CHAINS)
def test_chain_is_one_table(tmp_path, chain):
    net = builder()
    y = CHAINS[chain](net, net.conv(net.input, 7, 3))
    assert kinds(check_on_dies(tmp_path, net, y)) == ["conv"]


@pytest.mark.parametrize(
    ("opset", "clamp"),
    [
        (17, lambda net, x: net.node("Relu", x)),
        (17, lambda net, x: net.node("Clip", x, 0.25, 0.75)),
        (17, lambda net, x: net.node("Clip", x, None, -0.25)),
        (17, lambda net, x: net.node("Min", net.node("Max", x, -0.5), 0.5)),
        (9, lambda net, x: net.node("Clip", x, min=-0.5, max=0.25)),
    ],
)
@pytest.mark.parametrize("reader", ["conv", "depthwise", None])
def test_clamp_needs_no_table(tmp_path, opset, clamp, reader):
    net = builder(opset=opset)
    y = clamp(net, net.conv(net.input, 7, 3))
    y = {"conv": net.conv(y, 3), "depthwise": net.depthwise(y, 3), None: y}[reader]
    model = check_on_dies(tmp_path, net, y, tolerance=0.04)
    assert all(layer.requantizer.table is None for layer in model.graph.layers)


WINDOWS = [
    {"kernel_shape": [2, 2], "strides": [2, 2]},
    {"kernel_shape": [3, 2], "strides": [1, 3], "pads": [2, 0, 1, 1]},
    {"kernel_shape": [13, 13], "pads": [6, 6, 6, 6]},
    {"kernel_shape": [2, 3], "strides": [2, 2], "ceil_mode": 1},
    {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1, 1, 1, 1], "ceil_mode": 1},
    {"kernel_shape": [2, 2], "strides": [2, 2], "pads": [1, 1, 1, 1], "ceil_mode": 1},
    {"kernel_shape": [3, 2], "dilations": [2, 3], "pads": [1, 1, 1, 1]},
    {"kernel_shape": [4, 3], "strides": [2, 2], "auto_pad": "SAME_UPPER"},
    {"kernel_shape": [4, 3], "strides": [2, 2], "auto_pad": "SAME_LOWER"},
]


@pytest.mark.parametrize("window", WINDOWS)
@pytest.mark.parametrize(
    ("operator", "attributes"),
    [("MaxPool", {}), ("AveragePool", {}), ("AveragePool", {"count_include_pad": 1})],
)
def test_pooling(tmp_path, operator, attributes, window):
    net = builder(opset=22)
    x = net.node("Sub", net.input, 1.0)  # negative, so that padding would win a maximum
    check_on_dies(tmp_path, net, net.node(operator, x, **window, **attributes), tolerance=0.005)


@pytest.mark.parametrize(
    ("attributes", "kind"),
    [({}, "sum"), ({"pads": [1] * 4, "count_include_pad": 1}, "sum"), ({"pads": [1] * 4}, "mean")],
)
def test_mean_is_used_only_when_the_divisor_varies(tmp_path, attributes, kind):
    net = builder()
    y = net.node("AveragePool", net.input, kernel_shape=[3, 3], **attributes)
    assert kinds(check_on_dies(tmp_path, net, y, tolerance=1e-4)) == [kind]


@pytest.mark.parametrize("size", [(9, 8), (1, 1), (300, 7)])
@pytest.mark.parametrize(
    ("opset", "operator", "inputs", "attributes"),
    [
        (17, "GlobalAveragePool", (), {}),
        (17, "GlobalMaxPool", (), {}),
        (17, "ReduceMean", (), {"axes": [-1, 2], "keepdims": 0}),
        (18, "ReduceMax", ([2, 3],), {}),
    ],
)
def test_global_pooling(tmp_path, size, opset, operator, inputs, attributes):
    net = builder((1, 5, *size), opset)
    y = net.node(operator, net.input, *inputs, **attributes)
    check_on_dies(tmp_path, net, y, tolerance=0.002)


@pytest.mark.parametrize("perm", [(0, 1, 2, 3), (0, 2, 3, 1), (0, 3, 1, 2), (2, 0, 3, 1)])
def test_gemm_after_any_flattening(tmp_path, perm):
    net = builder((1, 5, 3, 4))
    x = net.node("Transpose", net.conv(net.input, 6), perm=perm)
    y = net.node("MatMul", net.node("Reshape", x, [1, -1]), net.weights(72, 11))
    y = net.node("Relu", net.node("Add", y, net.rng.normal(size=11)))
    assert kinds(check_on_dies(tmp_path, net, y)) == ["conv", "conv"]


@pytest.mark.parametrize(("trans_a", "trans_b"), list(itertools.product((0, 1), repeat=2)))
@pytest.mark.parametrize("bias", [None, (1,), (1, 7)])
def test_gemm_attributes(tmp_path, trans_a, trans_b, bias):
    net = builder((1, 12))
    x = net.node("Transpose", net.input) if trans_a else net.input
    weights = net.weights(7, 12) if trans_b else net.weights(12, 7)
    offset = bias and net.rng.normal(size=bias)
    y = net.node("Gemm", x, weights, offset, alpha=-0.5, beta=2.0, transA=trans_a, transB=trans_b)
    assert kinds(check_on_dies(tmp_path, net, y)) == ["conv"]


@pytest.mark.parametrize("operator", ["Add", "Sub", "Mul"])
@pytest.mark.parametrize("swap", [False, True])
@pytest.mark.parametrize(
    "other", ["map", "pixel", "pixels joined", "channel", "constant", "resized"]
)
def test_two_operands(tmp_path, operator, swap, other):
    net = builder((1, 5, 8, 6))
    x = net.conv(net.input, 18, 3)
    pooled = net.node("GlobalAveragePool", net.input)
    operand = {
        "map": net.silu(net.conv(net.input, 18)),
        "pixel": net.conv(pooled, 18),
        "pixels joined": net.concat(pooled, net.conv(pooled, 13)),
        "channel": net.conv(net.input, 1),
        "constant": net.rng.normal(size=(18, 1, 1)),
        "resized": net.upsample(net.conv(net.input, 18, strides=[2, 2]), 2),
    }[other]
    y = net.node(operator, *((operand, x) if swap else (x, operand)))
    check_on_dies(tmp_path, net, net.node("Relu", y), y, tolerance=0.03)


VIEWS = {
    "concat": lambda net, x: net.concat(x, net.input, x),
    "aligned split": lambda net, x: net.split(x, 16, 8)[1],
    "ragged split": lambda net, x: net.split(x, 5, 12, 7)[1],
    "equal split": lambda net, x: net.nodes("Split", x, outputs=3, axis=-3)[2],
    "slice": lambda net, x: net.node("Slice", x, [-19], [1000], [1], [3]),
    "reversed": lambda net, x: net.node("Slice", x, [-1], [-1000], [1], [-1]),
    "gather": lambda net, x: net.node("Gather", x, [3, 3, -1, 0], axis=1),
    "shuffle": lambda net, x: net.node(
        "Reshape",
        net.node("Transpose", net.node("Reshape", x, [1, 3, 8, 5, 4]), perm=[0, 2, 1, 3, 4]),
        x.shape,
    ),
    "there and back": lambda net, x: net.node(
        "Transpose", net.node("Transpose", x, perm=[0, 2, 3, 1]), perm=[0, 3, 1, 2]
    ),
    "squeeze": lambda net, x: net.node("Unsqueeze", net.node("Squeeze", x, [0]), [0]),
    "dropout": lambda net, x: net.node("Identity", net.node("Dropout", x)),
    "resize twice": lambda net, x: net.upsample(net.upsample(x, 2), 4),
}


@pytest.mark.parametrize("view", VIEWS)
def test_a_convolution_reads_a_view_in_place(tmp_path, view):
    net = builder((1, 5, 5, 4))
    y = net.conv(VIEWS[view](net, net.conv(net.input, 24)), 6, 3)
    assert kinds(check_on_dies(tmp_path, net, y)) == ["conv", "conv"]


@pytest.mark.parametrize("view", VIEWS)
def test_other_layers_and_the_host_read_a_view(tmp_path, view):
    net = builder((1, 5, 5, 4))
    x = VIEWS[view](net, net.conv(net.input, 24))
    pooled = net.node("MaxPool", x, kernel_shape=[2, 2])
    check_on_dies(tmp_path, net, x, pooled, net.depthwise(x, 3), net.silu(x))


@pytest.mark.parametrize(
    ("coordinates", "rounding"),
    list(
        itertools.product(
            ("asymmetric", "half_pixel", "pytorch_half_pixel", "align_corners"),
            ("floor", "ceil", "round_prefer_floor", "round_prefer_ceil"),
        )
    ),
)
@pytest.mark.parametrize("factor", [2, 8])
def test_resize_is_accepted_exactly_when_it_repeats_pixels(tmp_path, coordinates, rounding, factor):
    net = builder((1, 2, 5, 3))
    x = net.conv(net.input, 12)  # too many elements to rearrange one by one
    modes = {"coordinate_transformation_mode": coordinates, "nearest_mode": rounding}
    y = net.node("Resize", x, None, None, [1, 12, 5 * factor, 3 * factor], **modes)
    network = net.finish(x, y)
    small, large = onnxruntime_runner(network.model)(network.samples[:1]).values()
    if np.array_equal(large, small.repeat(factor, 2).repeat(factor, 3)):
        check_on_dies(tmp_path, net, y)
    else:
        assert "nearest_mode" in refusal(tmp_path, net, y)


@pytest.mark.parametrize(("opset", "operator"), [(9, "Upsample"), (10, "Resize")])
def test_resize_in_old_opsets(tmp_path, opset, operator):
    net = builder(opset=opset)
    check_on_dies(tmp_path, net, net.conv(net.node(operator, net.input, [1.0, 1.0, 4.0, 4.0]), 3))


@pytest.mark.parametrize("reader", ["conv", "pool"])
def test_pad(tmp_path, reader):
    net = builder()
    x = net.node("Pad", net.conv(net.input, 6), [0, 0, 2, 0, 0, 0, 1, 3])
    y = net.conv(x, 4, 3) if reader == "conv" else net.node("MaxPool", x, kernel_shape=[2, 2])
    expected = ["conv", "conv"] if reader == "conv" else ["conv", "sum", "max"]
    assert kinds(check_on_dies(tmp_path, net, y)) == expected


REFUSED = {
    "mode is cubic": lambda net, x: net.node("Resize", x, None, [1.0, 1, 2, 2], mode="cubic"),
    "same power of two": lambda net, x: net.upsample(x, 3),
    "power of two": lambda net, x: net.node("Resize", x, None, [1.0, 1, 2.05, 2.1]),
    "mode is wrap": lambda net, x: net.node("Pad", x, [0, 0, 1, 1] * 2, mode="wrap"),
    "not finite": lambda net, x: net.node("Pad", x, [0, 0, 1, 1] * 2, -np.inf),
    "neither one row": lambda net, x: net.node("MatMul", x, net.weights(8, 8)),
    "dilation_h is 40": lambda net, x: net.conv(x, 3, 3, dilations=[40, 1], pads=[40, 1] * 2),
    "where its windows start": lambda net, x: net.node(
        "AveragePool", x, kernel_shape=[1, 1], strides=[4, 4], auto_pad="SAME_UPPER"
    ),
    "more than 255 taps": lambda net, x: net.node(
        "AveragePool", x, kernel_shape=[17, 17], pads=[8] * 4
    ),
    "pixel to pixel": lambda net, x: net.node("Max", x, net.rng.normal(size=x.shape)),
    "differs between them": lambda net, x: net.node("Max", x, net.rng.random((6, 1, 1))),
    "add or multiply": lambda net, x: net.node("Div", x, net.conv(x, 6)),
    "whole channels only": lambda net, x: net.node("Slice", x, [15], [1], [2], [-1]),
    "not powers of two": lambda net, x: net.node(
        "ConvTranspose", net.upsample(x, 8), net.weights(6, 2, 3, 3), strides=[3, 3]
    ),
    "its columns or both": lambda net, x: net.node("ReduceMax", x, axes=[1]),
    "no such operator": lambda net, x: net.node("LRN", x, size=3),
}


@pytest.mark.parametrize("reason", REFUSED)
def test_what_the_dies_lack_is_refused_by_name(tmp_path, reason):
    net = builder((1, 5, 19, 8))
    y = REFUSED[reason](net, net.conv(net.input, 6))
    message = refusal(tmp_path, net, y)
    assert reason in message and f"node {y.name.removesuffix('_0')} (" in message


def test_max_pool_indices_come_from_the_host(tmp_path):
    net = builder()
    x = net.conv(net.input, 6)
    values, indices = net.nodes("MaxPool", x, outputs=2, kernel_shape=[1, 1])
    network = net.finish(values, net.node("Cast", indices, to=onnx.TensorProto.FLOAT))
    assert host_operators(check_against_onnxruntime(tmp_path, network)) == ["MaxPool", "Cast"]


def test_the_manual_lists_todays_operators():
    manual = Path(__file__).parents[2] / "docs/operators.md"
    assert f"\n\n{operator_table()}\n\n" in manual.read_text(encoding="utf-8"), (
        "paste in the output of `python -m quadring.onnx_import.operators`"
    )
