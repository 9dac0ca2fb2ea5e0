"""What the front end's tests share: three ways to run a model, and the integer graph's rules."""

import logging

import numpy as np
import onnxruntime
from onnxruntime import quantization

from quadring.examples import Builder
from quadring.onnx_import import import_model
from quadring.quantize import Preprocessing, quantize_model
from quadring.quantize.graph import BROADCAST, Attention, Kind, Layer, TopK
from quadring.quantize.inputs import ModelInput
from quadring.quantize.reference import run_graph
from quadring.quantize.requantize import check_fields
from quadring.quantize.simulate import simulate_outputs
from quadring.spec.kernels import MAX_KEPT
from quadring.spec.machine import LANES, MAX_SEGMENTS


def builder(shape=(1, 5, 9, 8), opset=17, seed=0):
    return Builder(np.random.default_rng(seed), shape, opset)


def imported(folder, network, **options):
    return import_model(network.write(folder)[0], **options)


def quantized(folder, network, method="minmax", **options):
    path, calibration = network.write(folder)
    model = quantize_model(import_model(path, **options), calibration=calibration, method=method)
    check_contract(model)
    return model


def onnxruntime_runner(model, optimize=False):
    """Unoptimised, it computes QDQ models node by node, as the ONNX specification has them."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    if not optimize:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    names = [output.name for output in session.get_outputs()]
    input_name = session.get_inputs()[0].name
    return lambda x: dict(zip(names, session.run(None, {input_name: x}), strict=True))


def quantize_with_onnxruntime(folder, network, **options):
    class Reader(quantization.CalibrationDataReader):
        feeds = iter([{"input": x[None]} for x in network.samples])

        def get_next(self):
            return next(self.feeds, None)

    logging.disable(logging.WARNING)
    try:
        quantization.quantize_static(
            network.write(folder)[0], folder / "q.onnx", Reader(), **options
        )
    finally:
        logging.disable(logging.NOTSET)
    return folder / "q.onnx"


def run_float(model, x):
    """An imported model's float graph, between its host operators."""
    entry = ModelInput(model.input_name, model.input_shape, Preprocessing(), model.before)
    outputs = simulate_outputs(model.graph, entry.entering_dies(x))
    maps = dict(zip(model.graph.outputs, outputs, strict=True))
    values = {}
    for result in model.graph.results:
        block = np.concatenate([maps[part.map][:, :, part.span] for part in result.parts], 2)
        values[result.name] = np.moveaxis(block, 2, 2 if result.channels_last else 0).reshape(
            result.shape
        )
    values |= model.after.run(values) if model.after else {}
    return {name: values[name] for name in model.output_names}


def run_integer(model, x):
    values = run_graph(model.graph, model.interface.encode(x))
    return model.interface.decode([values[tensor.name] for tensor in model.graph.outputs])


def check_against_onnxruntime(folder, network, tolerance=0.02, **options):
    """The float graph must equal onnxruntime; the integer one may differ by `tolerance` of the
    largest output. Returns the quantised model."""
    float_model = imported(folder, network, **options)
    model = quantized(folder, network, **options)
    reference = onnxruntime_runner(network.model)
    expected = [reference(x[None]) for x in network.samples[:3]]
    for x, wanted in zip(network.samples, expected, strict=False):
        exact, rounded = run_float(float_model, x[None]), run_integer(model, x[None])
        assert list(rounded) == list(wanted)
        for name, want in wanted.items():
            largest = max(np.abs(each[name]).max() for each in expected)
            assert rounded[name].shape == want.shape and rounded[name].dtype == np.float32
            np.testing.assert_allclose(exact[name], want, rtol=0, atol=1e-4 * largest + 1e-6)
            np.testing.assert_allclose(rounded[name], want, rtol=0, atol=tolerance * largest + 1e-6)
    return model


def kinds(model):
    return [str(getattr(layer, "kind", type(layer).__name__)) for layer in model.graph.layers]


def host_operators(model):
    return [model.nodes[position].op for position in model.host_nodes]


def check_contract(model):
    """Everything that `quadring.quantize.graph` promises to the back end."""
    graph = model.graph
    absorbed = [position for layer in graph.layers for position in layer.nodes]
    assert sorted([*absorbed, *model.host_nodes, *model.cut_nodes]) == [*range(len(model.nodes))]
    assert len({layer.name for layer in graph.layers}) == len(graph.layers)

    made = {graph.input.name: graph.input}
    for layer in graph.layers:
        for segment in layer.operands:
            tensor = segment.tensor
            assert made[tensor.name] is tensor and tensor.bits == (
                16 if isinstance(layer, TopK) else 8
            )
            assert 0 <= segment.first < segment.first + segment.channels <= tensor.channels
            assert segment.upsample < BROADCAST or (tensor.height, tensor.width) == (1, 1)
            if getattr(layer, "kind", None) is not Kind.DEPTHWISE or segment is layer.residual:
                assert np.ptp(tensor.zero_point) == 0
        {Layer: _check_operands, Attention: _check_attention, TopK: _check_top_k}[type(layer)](
            layer
        )
        assert layer.output.name not in made
        made[layer.output.name] = layer.output
    read = {segment.tensor for layer in graph.layers for segment in layer.operands}
    assert {layer.output for layer in graph.layers} - read <= set(graph.outputs)
    assert graph.input not in graph.outputs


def _check_attention(layer):
    for segment in layer.operands:
        assert segment.first % LANES == 0 and segment.channels % (LANES * layer.heads) == 0
        assert not segment.upsample
    assert layer.query.channels == layer.key.channels
    assert layer.value.channels == layer.output.channels
    assert not layer.key.tensor.zero_point.any() and not layer.value.tensor.zero_point.any()
    assert layer.exponent(np.array([[0], [-(1 << 30)]])).tolist() == [[127], [-128]]
    check_fields(layer.exponent)
    check_fields(layer.requantizer)


def _check_top_k(layer):
    for level in layer.levels:
        assert 0 <= level.origin < 1 << 15 and 0 <= level.step < 1 << 15
        assert level.boxes.channels == 4 and np.all(level.boxes.scale == layer.output.scale[:4])
        assert np.all(level.classes.scale == layer.levels[0].classes.scale[0])
        assert not level.boxes.zero_point.any() and not level.classes.zero_point.any()
    assert (layer.output.channels, layer.output.width, layer.output.bits) == (6, 1, 16)
    assert max(layer.keep, layer.output.height) <= MAX_KEPT
    assert layer.table.shape == (257,) and np.abs(layer.table).max() <= 32767


def _check_operands(layer):
    check_fields(layer.requantizer)
    output = layer.output
    if layer.kind is Kind.CONV:
        assert len({(each.tensor, each.upsample) for each in layer.inputs}) <= MAX_SEGMENTS
        channels = sum(each.channels for each in layer.inputs)
        assert layer.weights.shape == (output.channels, channels, *layer.window.kernel)
    else:
        assert len(layer.inputs) == (2 if layer.kind is Kind.PRODUCT else 1)
        for segment in layer.inputs:
            assert segment.first % LANES == 0 and segment.channels == output.channels
    if layer.kind is Kind.PRODUCT:
        assert layer.inputs[0].upsample != BROADCAST
    if residual := layer.residual:
        assert residual.first % LANES == 0 and not residual.upsample
        assert residual.channels == output.channels
        assert (residual.tensor.height, residual.tensor.width) == (output.height, output.width)
    if layer.weights is not None:
        worst_sum = 255 * np.abs(layer.weights.astype(np.int64)).sum(axis=(1, 2, 3))
        assert np.all(np.abs(layer.requantizer.bias) + worst_sum < 1 << 31)
    if layer.requantizer.table is not None:
        assert layer.requantizer.table.shape == (257,)
        assert np.abs(layer.requantizer.table).max() <= 32767
