"""Calibration, scales, weights and tables."""

import numpy as np
import pytest
from front_end import (
    builder,
    check_against_onnxruntime,
    imported,
    onnxruntime_runner,
    quantized,
    run_integer,
)
from PIL import Image

from quadring.errors import QuadringError
from quadring.examples import Network
from quadring.onnx_import import import_model
from quadring.onnx_import.curve import Curve
from quadring.quantize import Preprocessing, quantize_model, windows
from quadring.quantize.covariance import Covariance
from quadring.quantize.judging import is_clearly_lower
from quadring.quantize.statistics import Statistics
from quadring.quantize.tables import fit_table
from quadring.spec.arithmetic import interpolate


def observed(frames):
    statistics = Statistics(frames.shape[-1])
    for frame in frames.astype(np.float32):
        statistics.add(frame, frame)
    return statistics


def test_streaming_statistics_match_numpy_while_the_range_grows():
    growth = np.array([1e-3, 0.1, 1, 3, 1])[:, None, None, None]
    frames = (np.random.default_rng(0).laplace(size=(5, 150, 150, 4)) * growth).astype(np.float32)
    statistics = observed(frames)
    assert statistics.extremes() == (frames.min(), frames.max())
    np.testing.assert_array_equal(statistics.highs, frames.max(axis=(0, 1, 2)))
    np.testing.assert_allclose(
        statistics.percentile(), np.percentile(frames, [0.01, 99.99]), rtol=0.01
    )


def test_the_mse_range_is_as_good_as_a_search_on_the_values():
    frames = np.random.default_rng(0).exponential(size=(1, 400, 400, 2))

    def error(high):
        return np.mean((np.minimum(np.rint(frames / high * 255), 255) * high / 255 - frames) ** 2)

    low, high = observed(frames).least_squared_error()
    assert low == 0 and high < frames.max()
    assert error(high) <= 1.02 * min(map(error, np.linspace(5, frames.max(), 40)))


def table_error(function, domain, visible, resolution):
    table = fit_table(Curve(function), domain, visible, resolution)
    x = np.concatenate([np.linspace(*domain, 50_001), np.linspace(-8, 8, 50_001)])
    position = np.clip(np.rint(x / table.input_scale) + table.offset, -32768, 32767)
    got = interpolate(table.knots, position.astype(np.int64)) * table.output_scale
    return np.abs(np.clip(got, *visible) - np.clip(function(x), *visible)).max()


@pytest.mark.parametrize("reach", [10, 228, 1e4])
def test_a_table_covers_only_where_the_output_changes(reach):
    def silu(x):
        return x * (1 + np.tanh(x / 2)) / 2

    assert table_error(silu, (-reach, reach), (-0.3, 6), 6.3 / 255) < 6.3 / 255 / 4


@pytest.mark.parametrize(
    "function",
    [
        lambda x: np.where(x < 0, 0.1 * x, x),
        lambda x: np.abs(x - 0.7321),
        lambda x: np.clip(x, -1.234, 2.9) + x / 10,
    ],
)
def test_kinks_fall_on_knots(function):
    """Between knots, a kink would cost up to a quarter of a piece: 0.04 here."""
    assert table_error(function, (-19.3, 23.1), (-25, 25), 1e-3) < 2e-3


def test_a_huge_bias_beside_tiny_weights_fits(tmp_path):
    net = builder()
    weights = net.weights(4, 5, 3, 3)
    weights[1] *= 1e-17
    weights[2:] = 0
    y = net.node("Conv", net.input, weights, [0.1, 1.5, -0.75, 0.0])
    check_against_onnxruntime(tmp_path, net.finish(y), tolerance=0.01)


def test_a_tensor_that_only_depthwise_layers_read_has_a_scale_a_channel(tmp_path):
    net = builder()
    sizes = np.array([1, 100, 10, 1])[:, None, None, None]
    x = net.node("LeakyRelu", net.node("Conv", net.input, net.weights(4, 5, 1, 1) * sizes))
    y = net.node("Conv", x, net.weights(4, 1, 3, 3) / sizes, group=4)
    shared = check_against_onnxruntime(tmp_path, net.finish(y, net.conv(x, 1)), tolerance=1)
    own = check_against_onnxruntime(tmp_path, net.finish(y))
    assert np.ptp(shared.graph.layers[0].output.scale) == 0
    assert np.ptp(own.graph.layers[0].output.scale) > 0


def test_segments_of_a_concat_keep_their_own_scales(tmp_path):
    net = builder()
    quiet = net.conv(net.input, 4)
    loud = net.node("Conv", net.input, 1000 * net.weights(4, 5, 1, 1))
    weights = net.weights(3, 8, 3, 3) * np.repeat([1, 1e-3], 4)[:, None, None]
    check_against_onnxruntime(
        tmp_path, net.finish(net.node("Conv", net.concat(quiet, loud), weights))
    )


def test_a_branch_that_calibration_never_wakes_does_no_harm(tmp_path):
    net = builder()
    silent = net.node("Relu", net.node("Conv", net.input, -np.abs(net.weights(4, 5, 1, 1))))
    y = net.conv(net.concat(silent, net.conv(net.input, 4)), 3)
    check_against_onnxruntime(tmp_path, net.finish(y, net.depthwise(silent, 3)))


def test_an_add_rounds_once(tmp_path):
    net = builder()
    a, b = net.conv(net.input, 4), net.conv(net.input, 4, 3)
    model = quantized(tmp_path, net.finish(net.conv(net.node("Add", a, b), 2), a, b))
    (add,) = (layer for layer in model.graph.layers if layer.residual)
    first, second = (grid[..., None] for grid in np.mgrid[-255:256, -255:256])
    real = first * add.inputs[0].tensor.scale + second * add.residual.tensor.scale
    ideal = np.clip(real / add.output.scale + add.output.zero_point, -128, 127)
    assert np.abs(add.requantizer(first, second) - ideal).max() < 0.5001


@pytest.mark.parametrize("activation", ["Relu", "HardSwish", "Identity", "Clip"])
def test_balancing_rescues_small_channels_beside_a_large_one(tmp_path, activation):
    net = builder((1, 3, 12, 12))
    gains = np.array([16.0, *[1] * 7]).reshape(8, 1, 1, 1)
    x = net.node("Conv", net.input, np.abs(net.weights(8, 3, 1, 1)) * gains, np.full(8, -0.2))
    x = net.node(activation, x, *((0.0, 20.0) if activation == "Clip" else ()))
    network = net.finish(net.node("Conv", x, net.weights(4, 8, 1, 1) / gains.swapaxes(0, 1)))
    errors = quantized(tmp_path, network, method="auto").output_errors
    assert errors["balanced"] < 0.6 * min(errors["minmax"], errors["percentile"], errors["mse"])


def test_max_pooling_keeps_each_channels_scale(tmp_path):
    net = builder((1, 3, 12, 12))
    gains = np.array([16.0, 1, 1, 1]).reshape(4, 1, 1, 1)
    x = net.node("Relu", net.node("Conv", net.input, np.abs(net.weights(4, 3, 1, 1)) * gains))
    y = net.depthwise(net.node("MaxPool", x, kernel_shape=[2, 2]), 3)
    before, pooled, _ = quantized(tmp_path, net.finish(y), method="roomy").graph.layers
    assert np.ptp(before.output.scale) > 0
    np.testing.assert_array_equal(pooled.output.scale, before.output.scale)


def test_roomy_ranges_hold_more_than_calibration_saw_but_no_more_than_a_clamp(tmp_path):
    net = builder((1, 3, 32, 32))
    x = net.node("Conv", net.input, np.abs(net.weights(2, 3, 32, 32)) / 20)
    network = net.finish(net.conv(net.concat(x, net.node("Clip", net.conv(x, 2), 0.0, 0.1)), 2))
    dim = Network(network.model, network.samples / 2)
    brighter = 1.2 * dim.samples.max(axis=0)[None]
    (want,) = onnxruntime_runner(network.model)(brighter).values()
    errors = {}
    for method in ("minmax", "roomy"):
        model = quantized(tmp_path, dim, method=method)
        (got,) = run_integer(model, brighter).values()
        errors[method] = np.abs(got - want).max()
        assert np.all(model.graph.layers[1].output.scale * 255 <= 0.1001)
    assert errors["roomy"] < errors["minmax"] / 4


@pytest.mark.parametrize("group", [1, 8])
def test_weights_are_rounded_so_that_their_errors_cancel(tmp_path, group):
    net = builder((1, 8, 16, 16))
    network = net.finish(net.conv(net.input, 8, 3, group=group, pads=[0] * 4))
    (operation,) = imported(tmp_path, network).graph.operations
    ramps = net.rng.normal(0, 40, (16, 1, 1, 8)) + net.rng.normal(0, 3, (16, 16, 16, 8))
    covariance = Covariance(operation)
    for frame in ramps:
        covariance.add(frame)
    steps = net.rng.uniform(-127, 127, operation.weights.shape)
    careful = covariance.round(steps.reshape(8, -1), np.ones(8)).reshape(steps.shape)
    assert np.all(careful % 1 == 0) and np.abs(careful).max() <= 127
    convolve = windows.convolve if group == 1 else windows.convolve_depthwise

    def error(weights):
        return np.std([convolve(x, weights - steps, operation.window, (14, 14)) for x in ramps])

    assert error(careful) < 0.6 * error(np.rint(steps))


WINDOWS = {
    "edges": ("Conv", 3, {"pads": [1] * 4}),
    "dilated past the map": ("Conv", 3, {"dilations": [6, 6], "pads": [6] * 4}),
    "strided": ("Conv", 3, {"strides": [2, 3], "pads": [2, 0, 0, 1]}),
    "depthwise": ("Conv", 5, {"pads": [2] * 4, "group": 4}),
    "transposed": ("ConvTranspose", 3, {"strides": [2, 2]}),
}


@pytest.mark.parametrize("window", WINDOWS)
def test_the_bias_cancels_the_mean_error_of_the_weights(tmp_path, window):
    operator, kernel, attributes = WINDOWS[window]
    net = builder((1, 4, 4, 5))
    weights = net.weights(4, 4 // attributes.get("group", 1), kernel, kernel)
    network = net.finish(net.node(operator, net.input, weights, **attributes))
    samples = net.rng.integers(128, 256, network.samples.shape).astype(np.float32) / 255
    model = quantized(tmp_path, Network(network.model, samples))
    reference = onnxruntime_runner(network.model)
    got, want = (
        np.concatenate([next(iter(run(x[None]).values())) for x in samples])
        for run in (lambda x: run_integer(model, x), reference)
    )
    assert np.abs((got - want).mean(axis=(0, 2, 3))).max() < 3e-5 * np.abs(want).max()


def test_taps_that_meet_only_padding_cost_no_precision(tmp_path):
    net = builder((1, 4, 4, 4))
    weights = 1000 * net.weights(4, 4, 3, 3)
    weights[:, :, 1, 1] /= 1000
    y = net.node("Conv", net.input, weights, dilations=[6, 6], pads=[6] * 4)
    check_against_onnxruntime(tmp_path, net.finish(y))


def test_a_long_sum_is_rounded_block_by_block(tmp_path):
    net = builder((1, 67, 16, 16))
    network = net.finish(net.conv(net.input, 4, 3, pads=[0] * 4))
    (operation,) = imported(tmp_path, network).graph.operations
    frames = net.rng.normal(0, 40, (12, 16, 16, 1)) + net.rng.normal(0, 2, (12, 16, 16, 67))
    covariance = Covariance(operation)
    for frame in frames:
        covariance.add(frame)
    steps = net.rng.uniform(-120, 120, operation.weights.shape)
    careful = covariance.round(steps.reshape(4, -1), np.ones(67)).reshape(steps.shape)
    errors = [
        np.std([windows.convolve(x, weights - steps, operation.window, (14, 14)) for x in frames])
        for weights in (careful, np.rint(steps))
    ]
    assert errors[0] < 0.4 * errors[1]


def test_a_classifier_is_judged_on_its_probabilities(tmp_path):
    """The logits share an offset, which hides their error and which the softmax takes away."""
    net = builder((1, 3, 4, 4))
    features = net.node("Flatten", net.conv(net.input, 4))
    logits = net.node("Gemm", features, net.weights(5, 64), np.full(5, 200.0), transB=1)
    network = net.finish(net.node("Softmax", logits))
    model = quantized(tmp_path, Network(network.model, network.samples[:8]))
    reference = onnxruntime_runner(network.model)
    got, want = (
        np.array([next(iter(run(x[None]).values())) for x in network.samples[:8]])
        for run in (lambda x: run_integer(model, x), reference)
    )
    error = np.linalg.norm(got - want) / np.linalg.norm(want)
    assert model.output_errors["minmax"] == pytest.approx(error, rel=0.05)


def test_a_wrecked_model_is_pointed_out_with_its_layer(tmp_path):
    net = builder((1, 3, 8, 8))
    x = net.node("Conv", net.conv(net.input, 4), net.weights(4, 4, 1, 1), np.full(4, 500.0))
    y = net.node("Conv", x, np.eye(4)[:, :, None, None], np.full(4, -500.0))
    (warning,) = quantized(tmp_path, net.finish(y), method="auto").warnings
    assert "changes the outputs by" in warning and "most of all in conv2" in warning


@pytest.mark.parametrize(("offset", "wrecked"), [(0.0, False), (300.0, True)])
def test_a_detector_is_judged_on_its_boxes(tmp_path, offset, wrecked):
    """An offset costs the one class that matters its precision, which raw values hardly show."""
    net = builder((1, 3, 32, 32))
    levels = []
    for stride in (4, 8, 16):
        cells = net.node("AveragePool", net.input, kernel_shape=[stride] * 2, strides=[stride] * 2)
        redness = net.node("Conv", cells, np.array([1.0, -1, 0]).reshape(1, 3, 1, 1), [offset])
        gains = np.array([0, 0, 0, 0, 0, 20.0, 0])
        bias = np.array([0.5, 0.5, 0, 0, 9, -3, -900]) - gains * offset
        logits = net.node("Conv", redness, gains.reshape(7, 1, 1, 1), bias)
        levels.append(net.node("Reshape", logits, [1, 7, -1]))
    boxes, scores = net.split(net.node("Concat", *levels, axis=2), 4, 3)
    rows = net.node("Transpose", net.concat(boxes, net.node("Sigmoid", scores)), perm=[0, 2, 1])
    model = quantized(tmp_path, net.finish(rows))
    assert (model.output_errors["minmax"] > 0.3) == wrecked
    assert ["changes the detections by" in each for each in model.warnings] == [True] * wrecked


def test_one_lucky_frame_does_not_decide_between_methods():
    usual = np.full(12, 1.0)
    assert is_clearly_lower(np.linspace(0.8, 1.0, 12), usual)
    assert not is_clearly_lower(usual, np.array([9.0, *usual[1:]]))
    assert not is_clearly_lower(usual, usual)


def test_auto_picks_the_method_with_the_least_output_error(tmp_path):
    net = builder((1, 3, 64, 64))
    network = net.finish(net.node("Tanh", net.conv(net.conv(net.input, 8), 4)))
    samples = network.samples.copy()
    samples[-1, :, 0, 0] = 12  # an outlier, which the Tanh hides from the output
    model = quantized(tmp_path, Network(network.model, samples), method="auto")
    assert model.method == "percentile"
    assert model.output_errors["percentile"] < model.output_errors["minmax"]


@pytest.fixture
def colour_model(tmp_path):
    net = builder((1, 3, 16, 16))
    return imported(tmp_path, net.finish(net.conv(net.input, 4)))


@pytest.fixture
def pictures(tmp_path):
    folder = tmp_path / "my pictures"
    folder.mkdir()
    for index in range(3):
        pixels = np.random.default_rng(index).integers(60, 180, (16, 16, 3), dtype=np.uint8)
        Image.fromarray(pixels).save(folder / f"é {index}.PNG")
    return folder


@pytest.mark.parametrize(
    "preprocessing",
    [
        Preprocessing(),
        Preprocessing(std=(1,), bgr=True),
        Preprocessing((127,), (128,)),
        Preprocessing((114,), (58.4, 57.1, 57.4)),
    ],
)
def test_every_pixel_level_is_stored_exactly(tmp_path, colour_model, pictures, preprocessing):
    model = quantize_model(colour_model, calibration=pictures, preprocessing=preprocessing)
    levels = np.arange(256, dtype=np.uint8).reshape(16, 16)
    Image.fromarray(levels).save(tmp_path / "ramp.png")
    stored = model.interface.encode(model.interface.read_input(tmp_path / "ramp.png"))
    np.testing.assert_array_equal(stored, np.dstack([levels.astype(int) - 128] * 3))


def test_no_pixel_level_is_clipped_when_the_means_differ(colour_model, pictures):
    preprocessing = Preprocessing((123.675, 116.28, 103.53), (58.395, 57.12, 57.375))
    entry = quantize_model(
        colour_model, calibration=pictures, preprocessing=preprocessing
    ).graph.input
    ends = entry.scale[0] * (np.array([-128, 127]) - entry.zero_point[0])
    np.testing.assert_allclose(ends, [-123.675 / 58.395, 151.47 / 57.375], atol=entry.scale[0] / 2)


def test_stray_files_are_skipped_and_few_images_are_pointed_out(colour_model, pictures):
    (pictures / "labels.txt").write_text("0 0.5 0.5 1 1")
    (pictures / "cut.png").write_bytes((pictures / "é 0.PNG").read_bytes()[:200])
    np.save(pictures / "notes.npy", np.zeros(3))
    skipped, few = quantize_model(colour_model, calibration=pictures).warnings
    assert "cut.png, labels.txt, notes.npy" in skipped and "too few" in few and "(3)" in few


@pytest.mark.parametrize(
    ("stack", "message"),
    [
        (np.zeros((4, 3, 8, 8)), r"as \[N, 3, 16, 16\]"),
        (np.zeros((0, 3, 16, 16)), "no calibration images"),
        (np.full((4, 3, 16, 16), np.nan), r"stack.npy\[0\]: holds NaN"),
        (np.float32(1), "has shape"),
    ],
)
def test_bad_calibration_stack(tmp_path, colour_model, stack, message):
    np.save(tmp_path / "stack.npy", stack)
    with pytest.raises(QuadringError, match=message):
        quantize_model(colour_model, calibration=tmp_path / "stack.npy")


def test_missing_calibration(tmp_path, colour_model):
    (tmp_path / "empty").mkdir()
    for calibration, message in [
        (None, "needs calibration"),
        (tmp_path / "empty", "no calibration images"),
        (tmp_path / "absent", "does not exist"),
    ]:
        with pytest.raises(QuadringError, match=message):
            quantize_model(colour_model, calibration=calibration)


def test_unknown_method(colour_model):
    with pytest.raises(QuadringError, match="auto, balanced, roomy, minmax, percentile, mse"):
        quantize_model(colour_model, method="entropy")


def test_nan_in_calibration_names_the_node(tmp_path):
    net = builder()
    path, calibration = net.finish(net.node("Log", net.conv(net.input, 8))).write(tmp_path)
    with pytest.raises(QuadringError, match=r"conv0 \(Conv\) gives NaN .* in log1_0"):
        quantize_model(import_model(path), calibration=calibration)
