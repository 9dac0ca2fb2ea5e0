"""QDQ models keep their own scales, weights and rounding points."""

import numpy as np
import onnx
import pytest
from front_end import (
    builder,
    check_contract,
    host_operators,
    onnxruntime_runner,
    quantize_with_onnxruntime,
    run_integer,
)
from onnxruntime.quantization import QuantType

from quadring.errors import QuadringError
from quadring.examples import example_network
from quadring.onnx_import import import_model
from quadring.quantize import quantize_model


def compiled(path, **options):
    model = quantize_model(import_model(path), **options)
    check_contract(model)
    return model


def rounded(net, x, scale, zero_point=np.int8(0)):  # noqa: B008
    codes = net.node("QuantizeLinear", x, scale, zero_point)
    return net.node("DequantizeLinear", codes, scale, zero_point)


def integer_conv(net, x, channels=4):
    codes = net.rng.integers(-128, 128, (channels, x.channels, 3, 3), dtype=np.int8)
    codes[0, 0, 0, 0] = -128
    weights = net.node("DequantizeLinear", codes, 2.0 ** -net.rng.integers(8, 11, channels), axis=0)
    return net.node("Conv", x, weights, pads=[1] * 4), codes


def assert_exact(model, network):
    """With scales that are powers of two, onnxruntime's float arithmetic is exact too."""
    reference = onnxruntime_runner(network.model)
    for x in network.samples[:4, None]:
        np.testing.assert_equal(run_integer(model, x), reference(x))


@pytest.mark.parametrize(
    "options",
    [
        {"per_channel": True},
        {"per_channel": False, "activation_type": QuantType.QUInt8},
        {"extra_options": {"AddQDQPairToWeight": True, "DedicatedQDQPair": True}},
        {"extra_options": {"ActivationSymmetric": True}},
    ],
)
def test_models_from_onnxruntimes_quantiser(tmp_path, options):
    network = example_network(seed=1)
    path = quantize_with_onnxruntime(tmp_path, network, **options)
    model, reference = compiled(path), onnxruntime_runner(onnx.load(path))
    assert not model.warnings
    assert set(host_operators(model)) == {"Softmax", "QuantizeLinear", "DequantizeLinear"}
    # A float32 sum that lands beside a tie can round the other way, and that spreads a little.
    equal = [
        np.mean(np.abs(got - want) < 1e-6)
        for x in network.samples[:, None]
        for got, want in zip(run_integer(model, x).values(), reference(x).values(), strict=True)
    ]
    assert np.median(equal) == 1 and np.mean(equal) > 0.9


def test_asymmetric_weights_are_rounded_again_with_a_warning(tmp_path):
    net = builder()
    network = net.finish(net.node("Conv", net.input, np.abs(net.weights(6, 5, 3, 3))))
    options = {"weight_type": QuantType.QUInt8, "activation_type": QuantType.QUInt8}
    path = quantize_with_onnxruntime(tmp_path, network, **options)
    model = compiled(path)
    assert "conv0 were rounded again" in model.warnings[0]
    (want,) = onnxruntime_runner(onnx.load(path))(network.samples[:1]).values()
    (got,) = run_integer(model, network.samples[:1]).values()
    np.testing.assert_allclose(got, want, atol=2.01 * model.graph.outputs[0].scale[0])


def test_weights_and_grids_are_kept(tmp_path):
    net = builder()
    y, codes = integer_conv(net, rounded(net, net.input, 2.0**-8, np.uint8(3)))
    network = net.finish(rounded(net, net.node("Relu", y), 2.0**-7, np.int8(-20)))
    model = compiled(network.write(tmp_path)[0])
    (layer,) = model.graph.layers
    np.testing.assert_array_equal(layer.weights, codes)
    assert (model.graph.input.scale[0], model.graph.input.zero_point[0]) == (2.0**-8, -125)
    assert (layer.output.bits, layer.output.zero_point[0]) == (8, -20)
    assert_exact(model, network)


BLOCKS = {
    "add": lambda net, a, b: net.node("Add", a, b),
    "sub": lambda net, a, b: net.node("Sub", a, b),
    "mul": lambda net, a, b: net.node("Mul", a, b),
    "concat": lambda net, a, b: net.concat(a, b),
    "rounded twice": lambda net, a, b: rounded(net, a, 2.0**-2),
    "rounding inside a table": lambda net, a, b: net.node(
        "Mul", a, rounded(net, net.node("HardSigmoid", a, alpha=0.25), 2.0**-4)
    ),
    "pool of a concat": lambda net, a, b: net.node(
        "MaxPool", net.concat(a, a), kernel_shape=[2, 2]
    ),
    "average": lambda net, a, b: net.node("AveragePool", a, kernel_shape=[2, 2]),
    "resize": lambda net, a, b: net.upsample(a, 2),
}


@pytest.mark.parametrize("block", BLOCKS)
def test_rounding_points_are_exact(tmp_path, block):
    net = builder()
    x = rounded(net, net.input, 2.0**-7)
    a = rounded(net, integer_conv(net, x)[0], 2.0**-5, np.int8(9))
    b = rounded(net, integer_conv(net, x)[0], 2.0**-6, np.int8(-30))
    network = net.finish(rounded(net, BLOCKS[block](net, a, b), 2.0**-4, np.int8(5)))
    assert_exact(compiled(network.write(tmp_path)[0]), network)


def test_the_rounded_input_can_be_part_of_an_output(tmp_path):
    net = builder()
    x = rounded(net, net.input, 2.0**-7)
    network = net.finish(net.concat(x, rounded(net, integer_conv(net, x)[0], 2.0**-5)))
    assert_exact(compiled(network.write(tmp_path)[0]), network)


def test_integer_input_and_output(tmp_path):
    net = builder((1, 6, 6, 3))
    pixels = net.node("Cast", net.node("Mul", net.input, 200.0), to=onnx.TensorProto.UINT8)
    x = net.node("Transpose", net.node("DequantizeLinear", pixels, 2.0**-8), perm=[0, 3, 1, 2])
    network = net.finish(net.node("QuantizeLinear", integer_conv(net, x)[0], 2.0**-6, np.int8(0)))
    assert_exact(compiled(network.write(tmp_path)[0]), network)


def test_an_output_that_the_model_leaves_real_is_wide(tmp_path):
    net = builder()
    network = net.finish(net.silu(integer_conv(net, rounded(net, net.input, 2.0**-7))[0]))
    model = compiled(network.write(tmp_path)[0])
    (want,) = onnxruntime_runner(network.model)(network.samples[:1]).values()
    (got,) = run_integer(model, network.samples[:1]).values()
    assert model.graph.outputs[0].bits == 16
    np.testing.assert_allclose(got, want, atol=1e-3)


def test_a_partly_quantised_model_needs_calibration(tmp_path):
    net = builder()
    y = net.conv(integer_conv(net, rounded(net, net.input, 2.0**-7))[0], 3)
    path, calibration = net.finish(y).write(tmp_path)
    with pytest.raises(QuadringError, match=r"node conv3 \(Conv\).*--calibrate"):
        compiled(path)
    assert compiled(path, calibration=calibration).graph.input.scale[0] == 2.0**-7


def test_an_activation_with_a_scale_for_each_channel_is_refused(tmp_path):
    net = builder()
    x = rounded(net, net.conv(net.input, 3), [0.1, 0.2, 0.3], np.zeros(3, np.int8))
    with pytest.raises(QuadringError, match=r"quantizelinear1 .*one scale for all channels"):
        import_model(net.finish(net.conv(x, 3)).write(tmp_path)[0])


def test_scales_that_no_multiplier_spans_name_the_node(tmp_path):
    net = builder()
    x = rounded(net, net.input, 1.0)
    y = net.node("Add", x, rounded(net, integer_conv(net, x, 5)[0], 1.0))
    with pytest.raises(QuadringError, match=r"network.onnx: node add6 \(Add\) cannot be quantised"):
        compiled(net.finish(rounded(net, y, 1e-9)).write(tmp_path)[0])
