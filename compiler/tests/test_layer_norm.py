"""LayerNorm, RMSNorm and L2 normalisation over each pixel's channels, however they are spelt."""

import numpy as np
import pytest
from front_end import (
    builder,
    check_against_onnxruntime,
    imported,
    kinds,
    onnxruntime_runner,
    quantize_with_onnxruntime,
    run_integer,
)

import quadring
from quadring.errors import QuadringError
from quadring.onnx_import import import_model
from quadring.quantize import quantize_model
from quadring.quantize.gradients import Trace, pull_back
from quadring.quantize.simulate import simulate
from quadring.spec.norm import NORM_FRACTION_BITS, ROOT_BITS
from quadring.spec.normalizer import Normalizer, inverse_root

EPSILON = 0.02  # large enough to show if it were dropped


class Spelling:
    """Ways to normalise `x` along one axis."""

    def __init__(self, b, x, axis):
        self.n, self.x, self.axis, self.count = b.node, x, axis, x.shape[axis]
        shape = (self.count,) + (1,) * (len(x.shape) - 1 - axis % len(x.shape))
        self.gain, self.bias = b.rng.normal(0.5, 1, shape), b.rng.normal(0, 0.3, shape)

    def mean(self, x, op="ReduceMean", **attributes):
        return self.n(op, x, [self.axis], **attributes)

    def affine(self, x):
        return self.n("Add", self.n("Mul", self.gain, x), self.bias)

    def root(self, variance):
        return self.n("Sqrt", self.n("Add", variance, EPSILON))

    def deviations(self):
        return self.n("Sub", self.x, self.mean(self.x))

    def torchscript(self):
        d = self.deviations()
        return self.affine(self.n("Div", d, self.root(self.mean(self.n("Pow", d, 2.0)))))

    def layer_norm_2d(self):
        """ConvNeXt's own code takes the mean off twice."""
        mean = self.mean(self.x)
        variance = self.mean(self.n("Pow", self.n("Sub", self.x, mean), 2.0))
        return self.affine(self.n("Div", self.n("Sub", self.x, mean), self.root(variance)))

    def keras(self):
        n, mean = self.n, self.mean(self.x)
        d = n("Sub", self.x, n("Identity", mean))
        gain = n("Mul", n("Reciprocal", self.root(self.mean(n("Mul", d, d)))), self.gain)
        return n("Add", n("Mul", self.x, gain), n("Sub", self.bias, n("Mul", mean, gain)))

    def flax(self):
        n, mean = self.n, self.mean(self.x)
        variance = n("Sub", self.mean(n("Mul", self.x, self.x)), n("Mul", mean, mean))
        inverse = n("Pow", n("Add", n("Max", variance, 0.0), EPSILON), -0.5)
        return self.affine(n("Mul", n("Sub", self.x, mean), inverse))

    def unbiased_deviation(self):
        n, d = self.n, self.deviations()
        variance = n("Div", self.mean(n("Mul", d, d), "ReduceSum"), self.count - 1.0)
        return self.affine(n("Div", self.deviations(), n("Add", n("Sqrt", variance), 1e-6)))

    def rms(self):
        inverse = self.n("Div", 1.0, self.root(self.mean(self.n("Pow", self.x, 2.0))))
        return self.n("Mul", self.n("Mul", self.x, inverse), self.gain)

    def rms_without_kept_axes(self):
        root = self.root(self.mean(self.n("Mul", self.x, self.x), keepdims=0))
        return self.n("Div", self.x, self.n("Unsqueeze", root, [self.axis]))

    def functional_normalize(self):
        length = self.n("Clip", self.mean(self.x, "ReduceL2"), 1e-12)
        unit = self.n("Div", self.x, self.n("Expand", length, self.x.shape))
        return self.affine(self.n("Mul", unit, self.count**0.5))

    def old_functional_normalize(self):
        squares = self.mean(self.n("Pow", self.n("Abs", self.x), 2.0), "ReduceSum")
        return self.n("Div", self.x, self.n("Add", self.n("Pow", squares, 0.5), 1e-10))

    def tensorflow_l2(self):
        squares = self.n("Max", self.mean(self.x, "ReduceSumSquare"), 1e-12)
        return self.n("Mul", self.x, self.n("Reciprocal", self.n("Sqrt", squares)))

    def lp(self):
        return self.n("LpNormalization", self.x, axis=self.axis)

    def layer(self):
        return self.n("LayerNormalization", self.x, self.gain, self.bias, epsilon=EPSILON)

    def layer_without_bias(self):
        return self.n("LayerNormalization", self.x, self.gain)

    def rms_operator(self):
        return self.n("RMSNormalization", self.x, self.gain, epsilon=EPSILON)


ON_ANY_AXIS = [
    *("torchscript", "layer_norm_2d", "keras", "flax", "unbiased_deviation", "rms"),
    *("rms_without_kept_axes", "functional_normalize", "old_functional_normalize"),
    *("tensorflow_l2", "lp"),
]
ON_THE_LAST = ["layer", "layer_without_bias", "rms_operator"]


def normalized(b, x, spelling, layout="nhwc"):
    if layout == "nchw":
        return getattr(Spelling(b, x, 1), spelling)()
    last = b.node("Transpose", x, perm=[0, 2, 3, 1])
    rows = last if layout == "nhwc" else b.node("Reshape", last, [1, -1, x.channels])
    y = getattr(Spelling(b, rows, -1), spelling)()
    return b.node("Transpose", b.node("Reshape", y, last.shape), perm=[0, 3, 1, 2])


def layers_on_dies(folder, b, y, tolerance=0.04):
    model = check_against_onnxruntime(folder, b.finish(y, samples=4), tolerance)
    assert not model.host_nodes
    return kinds(model)


@pytest.mark.parametrize(
    ("spelling", "layout"),
    [
        *((each, layout) for each in ON_ANY_AXIS for layout in ("nchw", "tokens")),
        *((each, "nhwc") for each in ON_THE_LAST),
    ],
)
def test_each_spelling_is_one_layer(tmp_path, spelling, layout):
    b = builder((1, 5, 4, 3), opset=23)
    y = b.conv(normalized(b, b.conv(b.input, 21), spelling, layout), 4)
    assert layers_on_dies(tmp_path, b, y) == ["conv", "norm", "conv"]


def test_other_readers_of_the_input_stay_apart(tmp_path):
    b = builder(opset=18)
    x = b.conv(b.input, 20)
    gate = b.node("Sigmoid", b.node("ReduceMean", x, [2, 3]))
    y = b.node("Add", b.node("Relu", normalized(b, x, "torchscript", "nchw")), x)
    assert layers_on_dies(tmp_path, b, b.node("Mul", y, gate)) == ["conv", "norm", "sum", "product"]


def test_each_head_is_normalised_apart(tmp_path):
    b = builder(opset=23)
    x = b.node(
        "Transpose", b.node("Reshape", b.conv(b.input, 32), [1, 2, 16, 72]), perm=[0, 1, 3, 2]
    )
    y = b.node("Transpose", Spelling(b, x, -1).rms_operator(), perm=[0, 1, 3, 2])
    y = b.conv(b.node("Reshape", y, [1, 32, 9, 8]), 4)
    assert layers_on_dies(tmp_path, b, y) == ["conv", "norm", "norm", "conv"]


def test_a_padded_concat_is_normalised_whole(tmp_path):
    b = builder((1, 5, 40, 40), opset=18)
    x = b.concat(b.conv(b.input, 5), b.depthwise(b.conv(b.input, 7), 3))
    y = normalized(b, b.node("Pad", x, [0, 0, 1, 1, 0, 0, 1, 1]), "layer")
    y = b.depthwise(b.concat(*reversed(b.split(y, 3, 9))), 3)
    assert layers_on_dies(tmp_path, b, y, 0.06).count("norm") == 1


def test_a_gain_of_zero_leaves_the_bias(tmp_path):
    b = builder((1, 5, 1, 1))
    gain, bias = np.array([0, 1e-9, -1e-9, 1, -1, 0]), np.array([1, -2, 3, 0, 0.5, 0])
    y = b.node("LayerNormalization", b.dense(b.input, 6), gain, bias)
    assert layers_on_dies(tmp_path, b, y) == ["conv", "norm"]


def test_a_pixel_of_zeros_stays_zero(tmp_path):
    b = builder()
    x = b.node("Pad", b.conv(b.input, 8), [0, 0, 1, 0, 0, 0, 0, 0])
    assert "norm" in layers_on_dies(tmp_path, b, b.node("LpNormalization", x, axis=1))


@pytest.mark.parametrize("method", ["minmax", "guided"])
def test_small_channels_keep_their_precision_beside_a_large_one(tmp_path, method):
    """With one scale, rounding alone would move the small ones by 11% of the largest result."""
    b = builder((1, 16, 8, 8), opset=23)
    sizes = np.array([60.0] + [1.0] * 15)
    x = b.node("Conv", b.input, np.diag(sizes)[:, :, None, None], sizes * 0.5)
    y = b.node("RMSNormalization", b.node("Transpose", x, perm=[0, 2, 3, 1]), 1 / sizes)
    network = b.finish(b.node("Transpose", y, perm=[0, 3, 1, 2]))
    path, samples = network.write(tmp_path)
    model = quantize_model(import_model(path), calibration=samples, method=method)
    x = network.samples[:1]
    (got,), (want,) = run_integer(model, x).values(), onnxruntime_runner(network.model)(x).values()
    assert np.abs(got - want).max() < 0.04 * np.abs(want).max()


def test_a_quantised_model_needs_no_calibration(tmp_path):
    b = builder()
    network = b.finish(b.conv(normalized(b, b.conv(b.input, 20), "layer"), 4))
    path = quantize_with_onnxruntime(tmp_path, network)
    model, x = quantize_model(import_model(path)), network.samples[:1]
    (got,), (want,) = run_integer(model, x).values(), onnxruntime_runner(network.model)(x).values()
    assert "norm" in kinds(model) and np.abs(got - want).max() < 0.06 * np.abs(want).max()


@pytest.mark.parametrize("spelling", ["layer", "rms"])
def test_the_gradient_is_the_slope(tmp_path, spelling):
    b = builder(opset=18)
    graph = imported(tmp_path, b.finish(normalized(b, b.conv(b.input, 6), spelling))).graph
    first, last = graph.operations
    image, nudge = b.rng.random((2, 9, 8, 5))
    seed = b.rng.normal(size=(9, 8, 6))
    low, here, high = (
        {made: real for made, _, real in simulate(graph, image + step * nudge)}
        for step in (-1e-3, 0, 1e-3)
    )
    gradient = dict(pull_back(graph, Trace(here, here), {last.output: seed}, {}))[first.output]
    moved, result = (high[each.output] - low[each.output] for each in (first, last))
    assert np.sum(gradient * moved) == pytest.approx(np.sum(seed * result), rel=0.01)


def _wide_guard(b, x):
    return b.node("Div", x, b.node("Add", b.node("ReduceL2", x, [1]), 0.5))


def _with_statistics(b, x):
    last = b.node("Transpose", x, perm=[0, 2, 3, 1])
    y, mean = b.nodes("LayerNormalization", last, np.ones(8), outputs=2)
    return b.node("Transpose", b.node("Add", y, mean), perm=[0, 3, 1, 2])


def _gain_by_pixel(b, x):
    last = b.node("Transpose", x, perm=[0, 2, 3, 1])
    y = b.node("LayerNormalization", last, b.rng.normal(size=last.shape[2:]))
    return b.node("Transpose", y, perm=[0, 3, 1, 2])


@pytest.mark.parametrize(
    ("make", "width", "reason"),
    [
        (lambda b, x: b.node("LayerNormalization", x, np.ones(8)), 8, "more than one pixel's"),
        (lambda b, x: b.node("LpNormalization", x, axis=1, p=1), 8, "only by the 2-norm"),
        (lambda b, x: b.node("LpNormalization", x, axis=1), 513, "more than 512 pixels"),
        (_wide_guard, 8, "guards its divisor"),
        (_with_statistics, 8, "do not compute its output"),
        (_gain_by_pixel, 8, "varies from pixel to pixel"),
    ],
)
def test_refusals(tmp_path, make, width, reason):
    b = builder((1, 3, 2, width), opset=18)
    with pytest.raises(QuadringError, match=reason):
        imported(tmp_path, b.finish(b.conv(make(b, b.conv(b.input, 8)), 8)))


def test_what_only_looks_like_one_runs_node_by_node(tmp_path):
    """The first is over the pixels. The second takes off another mean than it measures around."""
    b = builder(opset=18)
    x = b.conv(b.input, 8)
    over_rows = Spelling(b, x, 2)
    over_rows.mean = lambda x: b.node("ReduceMean", x, [2, 3])
    over_rows.gain = 2.0
    other = Spelling(b, over_rows.rms(), 1)
    inverse = b.node("Reciprocal", other.root(other.mean(b.node("Pow", other.deviations(), 2.0))))
    y = b.conv(b.node("Mul", other.x, inverse), 4)
    assert "norm" not in layers_on_dies(tmp_path, b, y, 0.1)


@pytest.mark.parametrize(("dies", "goal"), [(1, "throughput"), (4, "latency")])
def test_the_machine_model_equals_the_integer_graph(tmp_path, dies, goal):
    b = builder((1, 3, 6, 200), opset=23)
    x = normalized(b, b.conv(b.input, 40), "layer")
    y = b.node("Add", x, b.silu(normalized(b, b.depthwise(x, 3), "rms_operator")))
    network = b.finish(normalized(b, b.node("GlobalAveragePool", y), "layer"), samples=2)
    path, samples = network.write(tmp_path)
    model = quantize_model(import_model(path), calibration=samples, method="minmax")
    compiled = quadring.compile(path, calibrate=samples, method="minmax", dies=dies, goal=goal)
    x = network.samples[:1]
    np.testing.assert_equal(compiled.run(x).frames[0].outputs, run_integer(model, x))


def test_the_inverse_root_has_twelve_good_bits():
    totals = np.unique(np.geomspace(1, 2**47 - 1, 20_000).astype(np.int64))
    factor, exponent = inverse_root(totals)
    assert np.abs(np.ldexp(factor, -ROOT_BITS - exponent) * np.sqrt(totals) - 1).max() < 2**-12


@pytest.mark.parametrize("channels", [2, 21, 8176])
def test_the_normaliser_is_near_the_real_formula_at_the_extremes(channels):
    rng = np.random.default_rng(channels)
    values = rng.choice([-32640, 32640], (8, channels)) // rng.integers(1, 9, (8, 1))
    values[:, 0] = 0
    got = Normalizer.nearest(channels, True, 1e6)(values) / (1 << NORM_FRACTION_BITS)
    deviations = values - values.mean(axis=1, keepdims=True)
    want = deviations / np.sqrt(np.square(deviations).sum(axis=1, keepdims=True) + 1e6)
    np.testing.assert_allclose(got, want, atol=5e-4 * np.abs(want).max())
