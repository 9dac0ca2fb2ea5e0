"""Trained models on photographs: the integer graph against onnxruntime."""

from functools import partial

import numpy as np
import onnx
import pytest
from front_end import check_contract, host_operators, onnxruntime_runner, run_float, run_integer

from quadring.evaluate.accuracy import evaluate
from quadring.onnx_import import import_model
from quadring.quantize import Preprocessing, quantize_model
from quadring.quantize.reference import run_graph


def photographs(data):
    paths = sorted((data / "coco/images").iterdir())
    assert len(paths) >= 100
    return paths


def cosine(a, b):
    return float(np.vdot(a, b) / np.linalg.norm(a) / np.linalg.norm(b))


@pytest.mark.parametrize(
    ("name", "std", "on_host"),
    [("mlperf_resnet8_qdq", 1, ["Transpose", "Softmax"]), ("mlperf_vww_qdq", 255, ["Softmax"])],
)
def test_qdq_classifiers_pick_onnxruntimes_class(data, name, std, on_host):
    path = data / f"models/{name}.onnx"
    model = quantize_model(import_model(path), preprocessing=Preprocessing(std=(std,)))
    check_contract(model)
    assert host_operators(model) == on_host and not model.warnings
    reference = onnxruntime_runner(onnx.load(path))
    agree = []
    for x in map(model.interface.read_input, photographs(data)):
        (got,), (want,) = run_integer(model, x).values(), reference(x).values()
        agree.append(got.argmax() == want.argmax())
    print(f"{name}: the same class on {sum(agree)} of {len(agree)} images")
    assert np.mean(agree) >= 0.97


def test_yolo26_keeps_its_accuracy_with_nothing_on_the_host(data):
    """One pass over the images judges both the detections and the end of the backbone."""
    path, cut = data / "models/yolo26n_512.onnx", "/model.9/Add_output_0"
    imported = import_model(path, host_ops=False)
    model = quantize_model(imported, calibration=data / "coco/calibration")
    check_contract(model)
    assert not (model.host_nodes or model.cut_nodes or model.warnings)
    whole = onnx.shape_inference.infer_shapes(onnx.load(path))
    backbone = onnx.utils.Extractor(whole).extract_model([imported.input_name], [cut])
    reference, cosines = onnxruntime_runner(backbone, optimize=True), []
    (end,) = (layer.output for layer in model.graph.layers if layer.output.name == cut)

    def run(x):
        values = run_graph(model.graph, model.interface.encode(x))
        real = (values[cut] - end.zero_point) * end.scale
        cosines.append(cosine(real.transpose(2, 0, 1), reference(x)[cut]))
        return model.interface.decode([values[tensor.name] for tensor in model.graph.outputs])

    accuracy = evaluate(run, model.interface, data / "coco", path)
    print(f"backbone: mean cosine {np.mean(cosines):.4f} over {len(cosines)} images")
    assert len(cosines) >= 100 and np.mean(cosines) >= 0.97
    print(f"yolo26n_512, ranges by {model.method}: {accuracy}")
    assert accuracy.images >= 100 and accuracy.float_map50_95 > 40
    assert accuracy.map50_95 >= accuracy.float_map50_95 - 1.0 and accuracy.agreement >= 95


@pytest.mark.parametrize(
    ("name", "shape", "preprocessing"),
    [
        ("yolox_nano", None, Preprocessing(std=(1,), bgr=True)),
        ("yunet_n_dynamic", (1, 3, 160, 224), Preprocessing(std=(1,), bgr=True)),
        ("ultraface_rfb320", None, Preprocessing((127,), (128,))),
    ],
)
def test_detectors_run_every_convolution_on_the_dies(data, name, shape, preprocessing):
    path = data / f"models/{name}.onnx"
    imported = import_model(path, input_shape=shape)
    calibration = data / "coco/calibration"
    model = quantize_model(imported, calibration=calibration, preprocessing=preprocessing)
    check_contract(model)
    assert "Conv" not in host_operators(model)
    reference = onnxruntime_runner(onnx.load(path))
    cosines = []
    for x in map(model.interface.read_input, photographs(data)[:4]):
        exact, rounded = run_float(imported, x), run_integer(model, x)
        for output, want in reference(x).items():
            np.testing.assert_allclose(exact[output], want, atol=2e-3)
            cosines.append(cosine(rounded[output], want))
    assert np.mean(cosines) >= 0.95


def test_yunet_keeps_the_faces_that_calibration_seldom_shows(data):
    path = data / "models/yunet_n_dynamic.onnx"
    model = quantize_model(
        import_model(path, input_shape=(1, 3, 320, 320)),
        calibration=data / "coco/calibration",
        preprocessing=Preprocessing(std=(1,), bgr=True),
        layer_errors=False,
    )
    accuracy = evaluate(partial(run_integer, model), model.interface, data / "coco", path)
    assert accuracy.images >= 100 and accuracy.agreement >= 90 and not model.warnings
