"""QOperator files, and operators on integer codes, import as QDQ files do."""

import numpy as np
import onnx
import pytest
from front_end import onnxruntime_runner, quantize_with_onnxruntime, run_float
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.quantization import QuantFormat, QuantType, quantize_dynamic

import quadring
from quadring.errors import QuadringError
from quadring.examples import example_network
from quadring.onnx_import import import_model

SHAPE = (1, 4, 6, 5)
SAMPLES = np.random.default_rng(0).normal(size=(2, *SHAPE[1:])).astype(np.float32)


class Codes:
    """A model that rounds its input, and returns the real values of the last node's codes."""

    def __init__(self, kind):
        self.kind, self.rng = kind, np.random.default_rng(1)
        self.nodes, self.constants = [], []
        self.first, self.second = self.grid(0.025, 5), self.grid(0.04, -9)
        self.x = self.add("QuantizeLinear", "input", *self.first)

    def code(self, signed):
        return self.kind(signed + (128 if self.kind is np.uint8 else 0))

    def grid(self, scale, zero_point):
        return np.float32(scale), self.code(zero_point)

    def weights(self, *shape, scales=()):
        """Small enough that onnxruntime's 16-bit partial sums cannot saturate."""
        codes = self.rng.integers(-60, 60, shape, np.int8)
        scale = self.rng.uniform(0.002, 0.006, scales).astype(np.float32)
        return codes, scale, np.zeros(scales, np.int8)

    def bias(self, count):
        return self.rng.integers(-5000, 5000, count, np.int32)

    def add(self, op, *operands, **attributes):
        names = []
        for operand in operands:
            names.append(operand if isinstance(operand, str) else f"c{len(self.constants)}")
            if not isinstance(operand, str):
                self.constants.append(numpy_helper.from_array(np.asarray(operand), names[-1]))
        own = not onnx.defs.has(op) or "channels_last" in attributes
        domain, name = "com.microsoft" if own else "", f"{op}{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, names, [name], name, domain=domain, **attributes))
        return name

    def unary(self, op, x=None, **attributes):
        return self.add(op, x or self.x, *self.first, *self.second, **attributes)

    def channels_last(self, make):
        y = make(self.add("Transpose", self.x, perm=[0, 2, 3, 1]))
        return self.add("Transpose", y, perm=[0, 3, 1, 2])

    def sigmoid(self):
        grid = self.grid(1 / 256, -128)
        return self.add("QLinearSigmoid", self.x, *self.first, *grid), *grid

    def model(self, codes, grid):
        y = self.add("DequantizeLinear", codes, *grid)
        x = helper.make_tensor_value_info("input", TensorProto.FLOAT, SHAPE)
        outputs = [helper.make_empty_tensor_value_info(y)]
        graph = helper.make_graph(self.nodes, "codes", [x], outputs, self.constants)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def convolution(m, x, **attributes):
    weights = m.weights(6, 2, 3, 3, scales=(6,))
    return m.add("QLinearConv", x, *m.first, *weights, *m.second, m.bias(6), group=2, **attributes)


REQUANTIZING = {
    "conv": lambda m: convolution(m, m.x, pads=[1, 0, 1, 2]),
    "conv, channels last": lambda m: m.channels_last(lambda x: convolution(m, x, channels_last=1)),
    "matmul": lambda m: m.channels_last(
        lambda x: m.add("QLinearMatMul", x, *m.first, *m.weights(4, 7, scales=(7,)), *m.second)
    ),
    "gemm": lambda m: m.add(
        "QGemm",
        *(m.add("Flatten", m.x), *m.first, *m.weights(7, 120, scales=(7,)), m.bias(7), *m.second),
        transB=1,
        alpha=0.5,
    ),
    "add": lambda m: m.add("QLinearAdd", m.x, *m.first, *m.sigmoid(), *m.second),
    "add a constant": lambda m: m.add(
        "QLinearAdd", m.x, *m.first, m.kind([9, 70, 3, 120]).reshape(4, 1, 1), *m.first, *m.second
    ),
    "mul": lambda m: m.add("QLinearMul", m.x, *m.first, *m.sigmoid(), *m.second),
    "leaky": lambda m: m.unary("QLinearLeakyRelu", alpha=0.2),
    "mean": lambda m: m.unary("QLinearAveragePool", kernel_shape=[3, 2], pads=[1, 0, 1, 1]),
    "mean, counting the overhang": lambda m: m.unary(
        "QLinearAveragePool",
        kernel_shape=[3, 2],
        strides=[2, 2],
        pads=[0, 1, 0, 1],
        ceil_mode=1,
        count_include_pad=1,
    ),
    "mean, channels last": lambda m: m.channels_last(
        lambda x: m.unary("QLinearAveragePool", x, kernel_shape=[2, 2], channels_last=1)
    ),
    "global mean": lambda m: m.unary("QLinearGlobalAveragePool"),
    "global mean, channels last": lambda m: m.channels_last(
        lambda x: m.unary("QLinearGlobalAveragePool", x, channels_last=1)
    ),
    "concat": lambda m: m.add("QLinearConcat", *m.second, m.x, *m.first, *m.sigmoid(), axis=1),
    "where": lambda m: m.add(
        "QLinearWhere",
        m.add("Greater", m.add("DequantizeLinear", m.x, *m.first), np.float32(0.31)),
        *(m.x, *m.first, m.code(-40), *m.first, *m.second),
    ),
    "read on another grid": lambda m: m.x,
}
PICKING = {
    "max pool": lambda m: m.add("MaxPool", m.x, kernel_shape=[3, 3], pads=[1] * 4),
    "max pool, channels last": lambda m: m.channels_last(
        lambda x: m.add("NhwcMaxPool", x, kernel_shape=[2, 2])
    ),
    "resize": lambda m: m.add("Resize", m.x, "", np.float32([1, 1, 2, 2])),
    "pad": lambda m: m.add("Pad", m.x, [0, 0, 1, 2] * 2),
    "pad with a code": lambda m: m.add("Pad", m.x, [0, 0, 1, 2] * 2, m.code(-77)),
    "clip": lambda m: m.add("Clip", m.x, m.code(-3), m.code(50)),
    "max": lambda m: m.add("Max", m.x, m.code(-3)),
    "slice": lambda m: m.add("Slice", m.x, [1], [9], [2], [2]),
    "concat of two grids": lambda m: m.add("Concat", m.x, m.sigmoid()[0], axis=1),
}


def steps_apart(folder, model, step):
    """From onnxruntime, on the machine model, with no calibration and nothing on the host."""
    onnx.save(model, folder / "model.onnx")
    compiled = quadring.compile(folder / "model.onnx", dies=1, host_ops=False)
    assert not compiled.warnings
    assert [node["die"] for node in compiled.report["nodes"]] == [0] * len(model.graph.node)
    (got,) = compiled.run(SAMPLES[:1]).frames[0].outputs.values()
    (want,) = onnxruntime_runner(model)(SAMPLES[:1]).values()
    assert got.shape == want.shape
    return np.rint(np.abs(got - want) / step)


@pytest.mark.parametrize("kind", [np.int8, np.uint8])
@pytest.mark.parametrize("operator", REQUANTIZING)
def test_a_qoperator_is_at_most_a_tie_from_onnxruntime(tmp_path, operator, kind):
    m = Codes(kind)
    steps = steps_apart(tmp_path, m.model(REQUANTIZING[operator](m), m.second), m.second[0])
    assert steps.max() <= 1 and steps.mean() < 0.15


@pytest.mark.parametrize("kind", [np.int8, np.uint8])
@pytest.mark.parametrize("operator", PICKING)
def test_picking_among_codes_is_exact(tmp_path, operator, kind):
    m = Codes(kind)
    assert not steps_apart(tmp_path, m.model(PICKING[operator](m), m.first), m.first[0]).any()


def test_relu_on_codes_stops_at_the_code_zero(tmp_path):
    m = Codes(np.int8)
    assert not steps_apart(tmp_path, m.model(m.add("Relu", m.x), m.first), m.first[0]).any()


def test_reduce_mean_equals_the_global_pool(tmp_path):
    """onnxruntime defines QLinearReduceMean, but cannot run it."""
    pool, mean = Codes(np.uint8), Codes(np.uint8)
    pooled = pool.model(pool.unary("QLinearGlobalAveragePool"), pool.second)
    codes = mean.unary("QLinearReduceMean", axes=[2, 3], keepdims=1)
    onnx.save(mean.model(codes, mean.second), tmp_path / "model.onnx")
    (got,) = run_float(import_model(tmp_path / "model.onnx", host_ops=False), SAMPLES[:1]).values()
    (want,) = onnxruntime_runner(pooled)(SAMPLES[:1]).values()
    np.testing.assert_allclose(got, want, atol=1e-6)


def test_a_convolution_whose_codes_are_the_output_is_on_its_die(tmp_path):
    m = Codes(np.uint8)
    model = m.model(codes := convolution(m, m.x), m.second)
    onnx.save(model, tmp_path / "model.onnx")
    compiled = quadring.compile(tmp_path / "model.onnx", dies=1, outputs=codes)
    assert [node["die"] for node in compiled.report["nodes"][:2]] == [0, 0]


@pytest.mark.parametrize("per_channel", [False, True])
def test_a_file_from_onnxruntimes_quantiser(tmp_path, per_channel):
    network = example_network(seed=1)
    options = {"per_channel": per_channel, "activation_type": QuantType.QInt8}
    path = quantize_with_onnxruntime(
        tmp_path, network, quant_format=QuantFormat.QOperator, **options
    )
    compiled, x = quadring.compile(path, dies=1), network.samples[:1]
    on_host = {node["op"] for node in compiled.report["nodes"] if node["die"] is None}
    assert on_host == {"QLinearSoftmax", "DequantizeLinear"}
    for name, want in onnxruntime_runner(onnx.load(path))(x).items():
        got = compiled.run(x).frames[0].outputs[name]
        assert np.linalg.norm(got - want) < 0.05 * np.linalg.norm(want)


def test_dynamic_quantisation_is_refused_with_the_remedy(tmp_path):
    quantize_dynamic(example_network(seed=1).write(tmp_path)[0], tmp_path / "q.onnx")
    with pytest.raises(QuadringError, match=r"(?s)\(ConvInteger\).*--calibrate.*quantize_static"):
        quadring.compile(tmp_path / "q.onnx")
