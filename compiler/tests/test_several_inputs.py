"""Models with several inputs, which come under their names."""

import json
from types import SimpleNamespace

import numpy as np
import onnx
import onnxruntime
import pytest
from front_end import builder

import quadring
from quadring.cli.main import main
from quadring.inspect import inspect_model


def two_inputs(depth_size=(8, 6), size=(8, 6)):
    """A picture, and a depth that is a thousand times larger. The Split only stands in for them."""
    b = builder((1, 4, 8, 6))
    picture, depth = b.split(b.input, 3, 1)
    far = b.node("Conv", depth, b.weights(8, 1, 3, 3) / 1000, pads=[1] * 4)
    model = b.finish(b.conv(b.node("Relu", b.concat(b.conv(picture, 8, 3), far)), 4)).model
    graph, names = model.graph, {picture.name: "picture", depth.name: "depth"}
    del graph.node[0], graph.input[0]
    for node in graph.node:
        node.input[0] = names.get(node.input[0], node.input[0])
    for name, shape in {"picture": (1, 3, *size), "depth": (1, 1, *depth_size)}.items():
        graph.input.append(onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape))
    return model


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("several"), np.random.default_rng(0)
    path, bundle = folder / "model.onnx", folder / "bundle"
    onnx.save(two_inputs(), path)
    stacks = {
        "picture": rng.standard_normal((16, 3, 8, 6), np.float32),
        "depth": 1000 * rng.random((16, 1, 8, 6), np.float32),
    }
    np.savez(folder / "stacks.npz", **stacks)
    options = ["--calibrate", str(folder / "stacks.npz"), "--method", "minmax"]
    assert main(["compile", str(path), "-o", str(bundle), *options]) == 0
    frame = {name: stack[:1] for name, stack in stacks.items()}
    return SimpleNamespace(path=path, bundle=bundle, stacks=stacks, frame=frame)


def test_each_input_keeps_its_own_range(case, tmp_path):
    np.savez(tmp_path / "frame.npz", **case.frame)
    assert (
        main(["run", str(case.bundle), str(tmp_path / "frame.npz"), "-o", str(tmp_path / "out")])
        == 0
    )
    (got,) = np.load(tmp_path / "out/frame.npz").values()
    (want,) = onnxruntime.InferenceSession(case.path).run(None, case.frame)
    np.testing.assert_allclose(got, want, atol=0.03 * np.abs(want).max())


def test_dictionaries_and_their_stacks_run_and_compare(case):
    model = quadring.load(case.bundle)
    (lone,), stacked = model.run(case.frame).frames, model.run(case.stacks).frames
    assert len(stacked) == 16
    np.testing.assert_equal(dict(lone.outputs), dict(stacked[0].outputs))
    (figures,) = model.compare([case.frame], case.path).outputs.values()
    assert figures["cosine"] > 0.999


def test_inspect_and_the_manifest_know_only_the_files_own(case):
    assert inspect_model(case.path)["inputs"] == [
        {"name": "picture", "shape": [1, 3, 8, 6]},
        {"name": "depth", "shape": [1, 1, 8, 6]},
    ]
    nodes = json.loads((case.bundle / "manifest.json").read_text())["nodes"]
    assert [node["op"] for node in nodes] == [x.op_type for x in two_inputs().graph.node]


def test_one_shape_fixes_the_size_of_all(tmp_path):
    onnx.save(two_inputs(("H", "W"), ("H", "W")), tmp_path / "model.onnx")
    report = inspect_model(tmp_path / "model.onnx", input_shape=(1, 3, 10, 12))
    assert report["compiles"] and report["inputs"][1]["shape"] == [1, 1, 10, 12]


def test_bad_inputs_are_named(case, tmp_path):
    model = quadring.load(case.bundle)
    (tmp_path / "broken.npz").write_bytes(b"not an archive")
    for given, message in [
        ({"picture": case.frame["picture"]}, r"holds picture\. Give .* depth \[1, 1, 8, 6\]"),
        (case.frame | {"depth": np.zeros((1, 2, 8, 6))}, r"depth: has shape \[1, 2, 8, 6\]"),
        (case.frame["picture"], "is no .npz file"),
        (tmp_path / "broken.npz", "is not a whole .npz file"),
        (tmp_path / "absent.npz", "cannot be read"),
    ]:
        with pytest.raises(quadring.QuadringError, match=message):
            model.run(given)


def test_inputs_of_different_sizes_are_refused(tmp_path):
    onnx.save(two_inputs(depth_size=(4, 3)), tmp_path / "model.onnx")
    assert (
        "differ only in a fixed number of channels"
        in inspect_model(tmp_path / "model.onnx")["problem"]
    )
