"""`--input-shape` against a size that the file fixes."""

import numpy as np
import pytest
from front_end import builder, imported, onnxruntime_runner, run_float

from quadring.errors import QuadringError
from quadring.onnx_import import import_model

SHAPE = (1, 3, 6, 8)
END = 2**62


def by_pixel(net, x):
    return net.node("Reshape", net.node("Transpose", x, perm=[0, 2, 3, 1]), [1, -1, 2])


FREE = {
    "layers": lambda net, x: net.silu(net.batch_norm(net.depthwise(x, 3, strides=[2, 2]))),
    "skip": lambda net, x: net.concat(x, net.upsample(net.conv(x, 2, strides=[2, 2]), 2)),
    "classifier": lambda net, x: net.node("Softmax", net.dense(net.node("GlobalMaxPool", x), 5)),
    "gate": lambda net, x: net.node("Mul", x, net.node("ReduceMean", x, axes=[2, 3])),
    "channels": lambda net, x: net.node("Softmax", net.split(x, 1, 3)[1], axis=1),
    "focus": lambda net, x: net.node("Slice", x, [1, 0], [END, END], [2, 3], [2, 2]),
    "raw head": lambda net, x: net.node("Concat", by_pixel(net, x), by_pixel(net, x), axis=1),
    "own shape": lambda net, x: net.node(
        "Reshape", net.node("Reshape", x, [1, 4, -1]), net.node("Shape", x)
    ),
}
TIED = {
    "anchors": lambda net, x: net.node("Add", by_pixel(net, x), net.rng.random((96, 2))),
    "rows": lambda net, x: net.node("Mul", x, net.rng.random((6, 1))),
    "target": lambda net, x: net.node("Reshape", x, [1, 4, 48]),
    "open target": lambda net, x: net.node("Reshape", x, [1, -1, 6, 8]),
    "dense": lambda net, x: net.dense(x, 5),
    "sizes": lambda net, x: net.node("Resize", x, None, None, [1, 4, 12, 16]),
    "crop": lambda net, x: net.node("Slice", x, [0], [6], [2]),
    "halves": lambda net, x: net.nodes("Split", x, outputs=2, axis=3)[0],
    "row": lambda net, x: net.node("Gather", x, 5, axis=2),
    "whole window": lambda net, x: net.node("AveragePool", x, kernel_shape=[6, 8]),
    "sum": lambda net, x: net.node("ReduceSum", x, [2, 3]),
    "coordinates": lambda net, x: net.node("Mul", x, 1 / 8),
}


def network_of(make, shape=SHAPE):
    net = builder(shape)
    y = make(net, net.conv(net.input, 4, 3))
    return net.finish(y), y.name.removesuffix("_0")


@pytest.mark.parametrize("graph", FREE)
def test_a_graph_that_suits_any_size_may_take_another(tmp_path, graph):
    model = imported(tmp_path, network_of(FREE[graph])[0], input_shape=(1, 3, 10, 4))
    exported, _ = network_of(FREE[graph], (1, 3, 10, 4))
    x = exported.samples[:1]
    ((got,), (want,)) = run_float(model, x).values(), onnxruntime_runner(exported.model)(x).values()
    np.testing.assert_allclose(got, want, atol=1e-5)


@pytest.mark.parametrize("shape", [(1, 3, 8, 6), (1, 3, 12, 16)])
@pytest.mark.parametrize("graph", TIED)
def test_the_node_that_ties_the_size_is_named(tmp_path, graph, shape):
    network, name = network_of(TIED[graph])
    with pytest.raises(QuadringError, match=rf"fixed at \[1, 3, 6, 8\], and node {name} .* ties"):
        imported(tmp_path, network, input_shape=shape)
    assert imported(tmp_path, network, input_shape=SHAPE).input_shape == SHAPE
    assert imported(tmp_path, network, input_shape=shape, outputs=["conv0_0"]).input_shape == shape


@pytest.mark.parametrize(
    ("make", "allowed"),
    [
        (TIED["dense"], True),
        (TIED["rows"], True),
        (lambda net, x: net.node("Reshape", x, [-1, 192]), True),
        (lambda net, x: net.node("Reshape", x, [4, -1]), False),
        (lambda net, x: net.node("Sub", x, net.node("ReduceMean", x, axes=[0])), False),
        (lambda net, x: net.node("Softmax", x, axis=0), False),
        (lambda net, x: net.node("Add", x, net.rng.random((4, 1, 1, 1))), False),
    ],
)
def test_a_batch_becomes_one_frame_only_if_its_frames_never_meet(tmp_path, make, allowed):
    network, _ = network_of(make, (4, *SHAPE[1:]))
    if not allowed:
        with pytest.raises(QuadringError, match="ties the model"):
            imported(tmp_path, network, input_shape=SHAPE)
        return
    (got,) = run_float(imported(tmp_path, network, input_shape=SHAPE), network.samples[:1]).values()
    (want,) = onnxruntime_runner(network.model)(network.samples[:4]).values()
    np.testing.assert_allclose(got, want[:1], atol=1e-5)


def test_ultraface_has_anchors_for_one_size(data):
    with pytest.raises(QuadringError, match=r"fixed at \[1, 3, 240, 320\], and node .* ties"):
        import_model(data / "models/ultraface_rfb320.onnx", input_shape=(1, 3, 320, 240))
