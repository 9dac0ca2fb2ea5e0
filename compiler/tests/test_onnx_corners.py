"""Valid ONNX that is easy to misread, through the whole compiler and the machine model."""

import itertools

import numpy as np
import onnx
import pytest
from front_end import builder, imported, onnxruntime_runner
from onnx import TensorProto
from onnx.reference import ReferenceEvaluator

import quadring
from quadring.errors import QuadringError

LOWEST = float(np.finfo(np.float32).min)


def check(folder, network, tolerance=0.05, reference=None):
    """Every node on the die, and each output within `tolerance` RMS. Returns the layers."""
    for output in network.model.graph.output:
        output.ClearField("type")
    path, calibration = network.write(folder)
    compiled = quadring.compile(
        path, calibrate=calibration, method="minmax", dies=1, host_ops=False
    )
    x = network.samples[:1]
    (got,) = compiled.run(x).frames[0].outputs.values()
    (want,) = (reference or onnxruntime_runner(network.model))(x).values()
    assert got.shape == want.shape
    assert np.linalg.norm(got - want.astype(float)) <= tolerance * np.linalg.norm(
        want.astype(float)
    )
    return compiled.report["layers"]


def by_the_standard(network):
    """For opsets that onnxruntime does not have yet."""
    return lambda x: {"y": ReferenceEvaluator(network.model).run(None, {"input": x})[0]}


def padded(net, x, value, pads=(0, 0, 1, 0, 0, 0, 1, 2)):
    if net.opset < 11:
        return net.node("Pad", x, pads=list(pads), value=value)
    return net.node("Pad", x, list(pads), value)


def pooled(net, x):
    return net.node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2])


@pytest.mark.parametrize("opset", [10, 17])
@pytest.mark.parametrize("value", [-1e9, LOWEST, -np.inf])
def test_minus_infinity_is_the_padding_of_a_max_pool(tmp_path, opset, value):
    net = builder(opset=opset)
    y = pooled(net, padded(net, net.conv(net.input, 6), value))
    assert len(check(tmp_path, net.finish(net.conv(y, 4)))) == 3


MASKED = {
    "above some values": lambda net, x: pooled(net, padded(net, x, -0.3)),
    "far below them": lambda net, x: pooled(net, padded(net, x, -100.0)),
    "the lowest half": lambda net, x: pooled(net, padded(net, x, -65504.0)),
    "padded twice": lambda net, x: pooled(
        net, padded(net, padded(net, x, -1e9, [0, 0, 1, 0] * 2), -np.inf, [0, 0, 0, 1] * 2)
    ),
    "channels last": lambda net, x: pooled(
        net,
        net.node(
            "Transpose",
            padded(net, net.node("Transpose", x, perm=[0, 2, 3, 1]), LOWEST, [0, 1, 1, 0] * 2),
            perm=[0, 3, 1, 2],
        ),
    ),
    "minimum": lambda net, x: net.node("Neg", pooled(net, net.node("Neg", padded(net, x, 1e9)))),
    "global maximum": lambda net, x: net.node("GlobalMaxPool", padded(net, x, -np.inf)),
    "relu": lambda net, x: net.node("Relu", padded(net, x, -1e30)),
    "clip": lambda net, x: net.node("Clip", padded(net, x, np.inf), -1.0, 2.0),
    "silu": lambda net, x: net.silu(padded(net, x, -1e9)),
    "rounded": lambda net, x: net.node(
        "DequantizeLinear", net.node("QuantizeLinear", padded(net, x, 1e9), 0.02, np.int8(0)), 0.02
    ),
    "summed": lambda net, x: net.conv(padded(net, x, -1e9, [0, 1, 0, 2] * 2), 3, 3),
    "shifted": lambda net, x: padded(net, net.node("Mul", x, 0.01), 200.0),
    "kept": lambda net, x: pooled(net, padded(net, x, 1e9)),
}


@pytest.mark.parametrize("reader", MASKED)
def test_padding_takes_no_levels_from_the_values_that_count(tmp_path, reader):
    net = builder()
    check(tmp_path, net.finish(net.conv(MASKED[reader](net, net.conv(net.input, 6)), 4)))


def test_huge_padding_that_would_be_stored_is_left_to_the_host(tmp_path):
    net = builder()
    y = net.node("Softmax", padded(net, net.conv(net.input, 6), -1e9))
    (reason,) = set(imported(tmp_path, net.finish(y)).host_reasons.values())
    assert "-1e+09, would leave none of the 8 bits" in reason


@pytest.mark.parametrize("bias", [(), (1, 1), (6,), (12, 1), (12, 6)])
@pytest.mark.parametrize("rows", ["pixels", "channels"])
def test_every_broadcast_of_a_gemms_bias(tmp_path, bias, rows):
    net = builder((1, 5, 3, 4))
    x = net.node("Reshape", net.conv(net.input, 12), [12, 12])
    c = net.rng.normal(0, 2, bias)
    y = net.node("Gemm", x, net.weights(12, 6), c, beta=0.5, transA=int(rows == "pixels"))
    y = net.node("Reshape", net.node("Transpose", y), [1, 6, 3, 4])
    check(tmp_path, net.finish(net.conv(y, 4)))


@pytest.mark.parametrize("shape", [(24,), (4, 3, 2), (1, 2, 4, 3)])
def test_trans_a_swaps_only_the_last_two_axes(tmp_path, shape):
    net = builder((1, 4, 2, 3), opset=29)
    x = net.node("Reshape", net.conv(net.input, 4), shape)
    y = net.node("Gemm", x, net.weights(shape[-2:][0], 4), net.rng.normal(size=4), transA=1)
    network = net.finish(net.conv(net.node("Reshape", y, [1, -1, 2, 2]), 3))
    check(tmp_path, network, reference=by_the_standard(network))


def test_weights_may_come_first_in_a_product(tmp_path):
    net = builder()
    y = net.node("MatMul", net.weights(7, 5), net.node("Reshape", net.input, [1, 5, 72]))
    assert len(check(tmp_path, net.finish(y))) == 1


SHORT_WINDOW = {"kernel_shape": [2, 2], "strides": [2, 2], "pads": [1] * 4, "ceil_mode": 1}
MISJUDGED = {
    "max": lambda net, x: net.node("MaxPool", x, **SHORT_WINDOW),
    "mean": lambda net, x: net.node("AveragePool", x, **SHORT_WINDOW),
    "valid": lambda net, x: net.node(
        "MaxPool", x, kernel_shape=[1, 1], strides=[3, 3], auto_pad="VALID", ceil_mode=1
    ),
    "transposed": lambda net, x: net.node(
        "ConvTranspose",
        x,
        net.weights(4, 4, 3, 3),
        strides=[2, 2],
        auto_pad="SAME_UPPER",
        output_padding=[1, 1],
    ),
    "resize": lambda net, x: net.node(
        "Resize", x, np.zeros(0), [1, 1, 1.4, 1], coordinate_transformation_mode="asymmetric"
    ),
}


@pytest.mark.parametrize(
    ("node", "opset"), [*((name, 17) for name in MISJUDGED), ("max", 11), ("mean", 22)]
)
def test_shape_arithmetic_sees_the_shapes_that_runtimes_give(tmp_path, node, opset):
    net = builder((1, 3, 5, 5), opset)
    x = MISJUDGED[node](net, net.conv(net.input, 4))
    rows = net.node("Cast", net.node("Gather", net.node("Shape", x), 2), to=TensorProto.FLOAT)
    y = net.upsample(net.node("Div", x, rows), 2)
    check(tmp_path, net.finish(net.conv(y, 3)))


@pytest.mark.parametrize("operator", ["MaxPool", "AveragePool"])
@pytest.mark.parametrize(
    ("window", "pads"),
    [
        ({"kernel_shape": [3, 3], "dilations": [2, 2]}, [2] * 4),
        ({"kernel_shape": [1, 1], "strides": [2, 2]}, [0] * 4),
    ],
)
def test_same_padding_of_a_pool_is_as_onnx_defines_it(tmp_path, operator, window, pads):
    def network(**padding):
        net = builder(opset=19)
        y = net.node(operator, net.conv(net.input, 4), **window, **padding)
        return net.finish(net.conv(y, 3))

    reference = onnxruntime_runner(network(pads=pads).model)
    check(tmp_path, network(auto_pad="SAME_UPPER"), reference=reference)


@pytest.mark.parametrize(
    ("auto_pad", "pads"), [("SAME_UPPER", [0, 0, 0, 1]), ("SAME_LOWER", [0, 1, 0, 0])]
)
def test_a_same_pool_may_stride_over_the_last_row(tmp_path, auto_pad, pads):
    def network(**padding):
        net = builder((1, 3, 9, 7))
        x = net.conv(net.input, 4)
        return net.finish(net.node("MaxPool", x, kernel_shape=[2, 2], strides=[3, 3], **padding))

    reference = onnxruntime_runner(network(pads=pads).model)
    check(tmp_path, network(auto_pad=auto_pad), reference=reference)
    model, samples = network(auto_pad=auto_pad).write(tmp_path)
    assert quadring.compile(model, calibrate=samples, dies=1).report["output_error"] < 0.05


@pytest.mark.parametrize("in_nodes", [False, True])
def test_the_standard_domain_may_be_spelt_out(tmp_path, in_nodes):
    net = builder()
    network = net.finish(net.conv(net.upsample(net.conv(net.input, 4), 2), 3))
    reference = onnxruntime_runner(network.model)
    for named in (*network.model.opset_import, *(network.model.graph.node if in_nodes else ())):
        named.domain = "ai.onnx"
    check(tmp_path, network, reference=reference)


@pytest.mark.parametrize("mode", ["DCR", "CRD"])
def test_both_orders_of_space_to_depth(tmp_path, mode):
    net = builder((1, 3, 6, 8), opset=28)
    y = net.node("SpaceToDepth", net.conv(net.input, 4), blocksize=2, mode=mode)
    network = net.finish(net.conv(y, 4))
    check(tmp_path, network, reference=by_the_standard(network))


def rounded(net, x, scale=0.02, **attributes):
    codes = net.node("QuantizeLinear", x, scale, np.int8(3), **attributes)
    return net.node("DequantizeLinear", codes, scale, np.int8(3))


@pytest.mark.parametrize("reader", ["product", "concat", "channels"])
def test_expand_between_rounding_points(tmp_path, reader):
    net = builder()
    x = rounded(net, net.conv(net.input, 6))
    small = net.conv(x, 1) if reader == "channels" else net.node("GlobalAveragePool", x)
    large = rounded(net, net.node("Expand", rounded(net, small), x.shape))
    y = net.node("Mul", x, large) if reader == "product" else net.concat(x, large)
    layers = check(tmp_path, net.finish(net.conv(y, 4)))
    assert len(layers) == {"product": 4, "concat": 4, "channels": 3}[reader]


WEIGHTS = {
    "output_dtype": (TensorProto.INT8, (), {"output_dtype": TensorProto.FLOAT}),
    "int4": (TensorProto.INT4, (6,), {"axis": 0}),
    "uint4 in blocks": (TensorProto.UINT4, (6, 3, 3, 3), {"axis": 1, "block_size": 2}),
    "int16": (TensorProto.INT16, (5,), {"axis": -3}),
    "float8": (TensorProto.FLOAT8E4M3FN, (), {}),
}


@pytest.mark.parametrize(("form", "half"), list(itertools.product(WEIGHTS, (False, True))))
def test_quantised_weights_of_every_form(tmp_path, form, half):
    element, scales, attributes = WEIGHTS[form]
    kind = onnx.helper.tensor_dtype_to_np_dtype(element)
    net = builder(opset=23)
    codes = net.rng.integers(0, 8, (6, 5, 3, 3)).astype(kind)
    scale = net.rng.uniform(0.01, 0.03, scales).astype(np.float16 if half else np.float32)
    attributes = attributes | ({"output_dtype": TensorProto.FLOAT} if half else {})
    weights = net.node(
        "DequantizeLinear",
        codes,
        scale,
        np.full(scales, 0 if form == "float8" else 4).astype(kind),
        **attributes,
    )
    x = rounded(net, net.input, 0.01, precision=TensorProto.FLOAT)
    network = net.finish(net.node("Conv", x, weights))
    check(tmp_path, network, reference=by_the_standard(network))


def test_weights_that_the_file_splits(tmp_path):
    net = builder()
    halves = net.nodes("Split", net.weights(8, 5, 1, 1), outputs=2)
    check(tmp_path, net.finish(net.node("Add", *(net.node("Conv", net.input, w) for w in halves))))


def test_onnxruntimes_own_rounding_nodes(tmp_path):
    net = builder()
    weights = net.node("DequantizeLinear", net.rng.integers(-99, 99, (4, 5, 3, 3), np.int8), 0.002)
    network = net.finish(rounded(net, net.node("Conv", rounded(net, net.input), weights)))
    network.model.opset_import.append(onnx.helper.make_opsetid("com.microsoft", 1))
    for node in network.model.graph.node:
        node.domain = "com.microsoft" if node.op_type.endswith("Linear") else ""
    assert len(check(tmp_path, network, tolerance=0.01)) == 1


def test_shapes_that_clash_name_the_node(tmp_path):
    net = builder()
    network = net.finish(net.node("Reshape", net.conv(net.input, 2), [1, 100]))
    with pytest.raises(QuadringError, match=r"reshape1 \(Reshape\) cannot be evaluated"):
        imported(tmp_path, network)
