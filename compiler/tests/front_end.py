"""What the front end's tests share: three ways to run a model, and the integer graph's rules."""

import logging

import numpy as np
import onnxruntime
from onnxruntime import quantization

from quadring.examples import Builder
from quadring.onnx_import import import_model
from quadring.quantize import Preprocessing, quantize_model
from quadring.quantize.file_check import check_against_file
from quadring.quantize.inputs import ModelInput
from quadring.quantize.reference import run_graph
from quadring.quantize.simulate import simulate
from quadring.quantize.verify import verify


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
    maps = {made: real for made, _, real in simulate(model.graph, entry.entering_dies(x))}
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
    check_against_file(float_model, [x[None] for x in network.samples[:2]])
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
    """Each node of the file has one owner, and the graph keeps its promises."""
    graph = model.graph
    absorbed = [position for layer in graph.layers for position in layer.nodes]
    assert sorted([*absorbed, *model.host_nodes, *model.cut_nodes]) == [*range(len(model.nodes))]
    verify(graph)
