"""Whole YOLOs and MobileNets, float and QDQ: on the dies, and close to onnxruntime."""

import numpy as np
import onnx
import pytest
from architectures import MobileNet, Yolo
from back_end import assert_results, random_frames
from front_end import (
    check_contract,
    host_operators,
    imported,
    onnxruntime_runner,
    quantize_with_onnxruntime,
    quantized,
    run_float,
    run_integer,
)
from onnxruntime.quantization import QuantType

from quadring.backend.build import build_bundle
from quadring.onnx_import import import_model
from quadring.quantize import quantize_model
from quadring.run.model import MachineModel
from quadring.spec.machine import Machine

NETWORKS = {
    **{f"yolo{version}": Yolo(version) for version in (8, 10, 11)},
    **{f"mobilenet{version}": MobileNet(version, keras=False) for version in (1, 2, 3)},
    **{f"keras{version}": MobileNet(version, keras=True) for version in (1, 3)},
}


@pytest.fixture(scope="module", params=NETWORKS)
def network(request):
    return NETWORKS[request.param].network()


def check_on_the_machine(model):
    """Only the expectation over box bins may multiply on the host."""
    check_contract(model)
    on_host = host_operators(model)
    assert on_host.count("Conv") <= ("Sigmoid" in on_host)
    assert not {"Gemm", "MatMul"} & set(on_host)
    bundle = build_bundle(model.graph, Machine())
    inputs, expected = random_frames(model.graph, bundle, 1)
    assert_results(bundle, MachineModel(bundle).run(inputs), expected)


def relative_error(model, reference, samples):
    """Of a table of detections, only the scores: its rows change places on the least error."""
    pairs = [[*run_integer(model, x).values(), *reference(x).values()] for x in samples[:4, None]]
    got, want = np.swapaxes(pairs, 0, 1)
    if want.shape[-1] == 6:
        got, want = got[..., 4], want[..., 4]
    return np.linalg.norm(got - want) / np.linalg.norm(want)


def test_float_export(tmp_path, network):
    reference, x = onnxruntime_runner(network.model), network.samples[:1]
    for name, got in run_float(imported(tmp_path, network), x).items():
        np.testing.assert_allclose(got, reference(x)[name], rtol=1e-3, atol=1e-3)
    model = quantized(tmp_path, network)
    check_on_the_machine(model)
    assert relative_error(model, reference, network.samples) < 0.05


def test_qdq_export(tmp_path, network):
    signed = len(network.model.graph.node) % 2 == 0
    options = {"activation_type": QuantType.QInt8 if signed else QuantType.QUInt8}
    path = quantize_with_onnxruntime(tmp_path, network, per_channel=True, **options)
    model = quantize_model(import_model(path))
    check_on_the_machine(model)
    assert all("inside it are not applied" in warning for warning in model.warnings)
    assert relative_error(model, onnxruntime_runner(onnx.load(path)), network.samples) < 0.05


@pytest.mark.parametrize("opset", [9, 10, 11, 14, 18, 21, 24])
@pytest.mark.parametrize("keras", [False, True])
def test_every_opset_gives_the_same_model(tmp_path, opset, keras):
    network = MobileNet(3, keras, opset).network()
    x = network.samples[:1]
    (want,) = onnxruntime_runner(network.model)(x).values()
    model = imported(tmp_path, network)
    np.testing.assert_allclose(*run_float(model, x).values(), want, rtol=1e-3, atol=1e-4)
    assert len(model.graph.operations) == 24


def test_the_newest_opset_that_onnx_knows(tmp_path):
    newest = MobileNet(3, keras=True, opset=onnx.defs.onnx_opset_version()).network()
    x = newest.samples[:1]
    (want,) = onnxruntime_runner(MobileNet(3, keras=True).network().model)(x).values()
    np.testing.assert_allclose(*run_float(imported(tmp_path, newest), x).values(), want, atol=1e-4)
