"""Linear Resize, and padding with a map's own pixels."""

import numpy as np
import pytest
from back_end import assert_results, random_frames
from front_end import (
    builder,
    check_against_onnxruntime,
    host_operators,
    imported,
    kinds,
    quantize_with_onnxruntime,
)

from quadring.backend.build import build_bundle
from quadring.errors import QuadringError
from quadring.onnx_import import import_model
from quadring.quantize import quantize_model
from quadring.quantize.file_check import check_against_file
from quadring.quantize.reference import run_graph
from quadring.run.model import MachineModel
from quadring.spec.machine import Machine


def between_layers(shape, operator, opset=19):
    b = builder((1, 3, *shape), opset)
    return b.finish(b.conv(operator(b, b.conv(b.input, 20)), 4), samples=4)


def check_on_dies(folder, network, tolerance=0.03):
    model = check_against_onnxruntime(folder, network, tolerance)
    assert not model.host_nodes
    bundle = build_bundle(model.graph, Machine(dies=1))
    frames, expected = random_frames(model.graph, bundle, 1)
    assert_results(bundle, MachineModel(bundle).run(frames), expected)
    return model


def resize(size, coordinates="half_pixel", mode="linear", **attributes):
    attributes |= {"mode": mode, "coordinate_transformation_mode": coordinates}
    return lambda b, x: b.node("Resize", x, None, None, [1, x.channels, *size], **attributes)


def pad(mode, top, left, bottom, right):
    return lambda b, x: b.node("Pad", x, [0, 0, top, left, 0, 0, bottom, right], mode=mode)


@pytest.mark.parametrize(
    ("coordinates", "before", "after", "layers"),
    [
        ("half_pixel", (5, 6), (10, 12), 2),
        ("pytorch_half_pixel", (3, 4), (24, 16), 3),
        ("half_pixel_symmetric", (5, 6), (5, 12), 2),
        ("asymmetric", (5, 6), (20, 12), 2),
        ("align_corners", (5, 4), (17, 13), 2),
        ("align_corners", (5, 6), (10, 12), None),
        ("align_corners", (2, 34), (4, 136), None),
        ("half_pixel", (12, 12), (6, 3), 1),
        ("asymmetric", (12, 9), (4, 9), 1),
        ("align_corners", (9, 13), (5, 4), 1),
    ],
)
def test_linear_resize(tmp_path, coordinates, before, after, layers):
    model = check_on_dies(tmp_path, between_layers(before, resize(after, coordinates)))
    assert layers is None or len(model.graph.layers) == 2 + layers


def test_linear_upsample_of_an_old_opset(tmp_path):
    def upsample(b, x):
        return b.node("Upsample", x, [1.0, 1, 2, 2], mode="linear")

    check_on_dies(tmp_path, between_layers((4, 5), upsample, opset=9))


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_one_pixel_is_resized_to_any_size(tmp_path, mode):
    model = check_on_dies(tmp_path, between_layers((1, 1), resize((14, 9), mode=mode)))
    assert kinds(model) == ["conv", "sum", "conv"]


@pytest.mark.parametrize(
    ("mode", "pads"),
    [("reflect", (1, 1, 1, 1)), ("reflect", (4, 0, 2, 3)), ("edge", (2, 1, 0, 7))],
)
def test_padding_repeats_the_maps_own_codes(tmp_path, mode, pads):
    graph = check_on_dies(tmp_path, between_layers((5, 6), pad(mode, *pads))).graph
    values = run_graph(graph, np.random.default_rng(0).integers(-128, 128, (5, 6, 3)))
    inside, padded = (values[graph.layers[at].output.name] for at in (0, -2))
    np.testing.assert_array_equal(padded, np.pad(inside, (pads[::2], pads[1::2], (0, 0)), mode))


@pytest.mark.parametrize("operator", [pad("reflect", 1, 2, 1, 2), resize((10, 12))])
def test_a_quantised_file_needs_no_calibration(tmp_path, operator):
    network = between_layers((5, 6), operator)
    model = import_model(quantize_with_onnxruntime(tmp_path, network))
    check_against_file(model, [network.samples[:1]])
    assert not quantize_model(model).host_nodes


def test_the_host_runs_them_at_either_end_unless_it_may_not(tmp_path):
    b = builder((1, 3, 5, 6))
    x = b.conv(pad("edge", 1, 1, 1, 1)(b, b.input), 4)
    network = b.finish(resize((14, 16))(b, x), samples=4)
    assert host_operators(check_against_onnxruntime(tmp_path, network)) == ["Pad", "Resize"]
    assert not check_against_onnxruntime(tmp_path, network, host_ops=False).host_nodes


@pytest.mark.parametrize(
    ("operator", "reason"),
    [
        (resize((60, 60)), "enlarge by powers of two"),
        (resize((15, 15)), "reduce by whole numbers"),
        (resize((10, 10), antialias=1), "filters against aliasing"),
        (pad("reflect", 17, 0, 0, 0), "pads too far"),
        (pad("edge", 1, 0, -1, 0), "crops in edge mode"),
    ],
)
def test_other_cases_are_refused(tmp_path, operator, reason):
    with pytest.raises(QuadringError, match=reason):
        imported(tmp_path, between_layers((20, 20), operator))
