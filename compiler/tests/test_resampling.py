"""Transposed convolutions and strided slices, against onnxruntime and on the machine model."""

from itertools import product

import numpy as np
import pytest
from back_end import assert_results, random_frames
from front_end import builder, check_against_onnxruntime, kinds

from quadring.backend.build import build_bundle
from quadring.lower import lower
from quadring.onnx_import.operators.odd_spacing import OddSpacing
from quadring.run.model import MachineModel
from quadring.schedule import Banding
from quadring.spec.machine import Machine


def check_on_dies(folder, net, *outputs):
    model = check_against_onnxruntime(folder, net.finish(*outputs, samples=4), 0.03, host_ops=False)
    bundle = build_bundle(model.graph, Machine(2, bank_depth=1024), Banding(4, 1, 1))
    inputs, expected = random_frames(model.graph, bundle, 2)
    assert_results(bundle, MachineModel(bundle).run(inputs), expected)
    return model


@pytest.mark.parametrize(
    ("size", "kernel", "attributes"),
    [
        ((5, 7), (2, 2), {"strides": [2, 2]}),
        ((1, 1), (4, 4), {"strides": [4, 4]}),
        ((17, 2), (2, 4), {"strides": [2, 4], "kernel_shape": [2, 4]}),
        ((4, 3), (1, 2), {"strides": [1, 2]}),
        ((4, 3), (3, 3), {}),
        ((4, 3), (4, 4), {"strides": [2, 2], "pads": [1, 1, 1, 1], "group": 6}),
        (
            (4, 3),
            (3, 2),
            {"strides": [2, 2], "dilations": [2, 3], "pads": [3, 0, 1, 2], "group": 2},
        ),
        ((4, 3), (3, 3), {"strides": [2, 2], "pads": [1] * 4, "output_padding": [1, 0]}),
        ((4, 3), (3, 5), {"strides": [2, 2], "auto_pad": "SAME_UPPER"}),
        ((4, 3), (3, 5), {"strides": [2, 2], "auto_pad": "SAME_LOWER"}),
        ((4, 3), (3, 5), {"strides": [2, 2], "output_shape": [8, 6]}),
        ((4, 3), (3, 3), {"strides": [3, 3]}),
        ((63, 2), (4, 2), {"strides": [3, 1], "pads": [1, 0, 2, 1], "group": 6}),
        ((3, 40), (3, 7), {"strides": [2, 5], "dilations": [2, 1], "output_padding": [1, 3]}),
        ((1, 5), (2, 7), {"strides": [6, 7], "auto_pad": "VALID"}),
    ],
)
def test_transposed_convolution(tmp_path, size, kernel, attributes):
    net = builder((1, 3, *size))
    weights = net.weights(6, 6 // attributes.get("group", 1), *kernel)
    y = net.node("ConvTranspose", net.conv(net.input, 6), weights, net.rng.random(6), **attributes)
    model = check_on_dies(tmp_path, net, net.silu(y))
    assert sum(layer.macs for layer in model.graph.layers) == np.prod(size) * (18 + weights.size)


@pytest.mark.parametrize("stride", [3, 5, 7, 9])
def test_an_odd_stride_meets_each_pixel_of_any_input_up_to_the_limit(stride):
    for length, other in product(range(1, 64), (1, 2, stride)):
        plan = OddSpacing.plan((length, length), (stride, other))
        for walk in plan.down, plan.across:
            met = walk.start + np.arange(length) * walk.spacing * walk.stride >> plan.shift
            assert met.tolist() == [*range(length)]


@pytest.mark.parametrize("kernel", [2, 3])
def test_transposed_convolution_of_a_view(tmp_path, kernel):
    net = builder((1, 3, 4, 6))
    x = net.concat(net.upsample(net.conv(net.input, 20, strides=[2, 2]), 2), net.input)
    y = net.node("ConvTranspose", x, net.weights(23, 18, kernel, kernel), strides=[2, 2])
    other = net.node("ConvTranspose", x, net.weights(23, 2, kernel, kernel), strides=[2, 2])
    check_on_dies(tmp_path, net, other, net.conv(net.node("Relu", net.batch_norm(y)), 4, 3))


@pytest.mark.parametrize(
    ("kernel", "stride", "pad", "taps"),
    [(2, 2, 0, [1]), (4, 2, 1, [4]), (8, 4, 2, [4]), (3, 2, 1, [4, 1])],
)
def test_a_transposed_convolution_has_few_taps(tmp_path, kernel, stride, pad, taps):
    net = builder((1, 3, 5, 6))
    weights = net.weights(3, 20, kernel, kernel)
    y = net.node("ConvTranspose", net.input, weights, strides=[stride] * 2, pads=[pad] * 4)
    model = check_on_dies(tmp_path, net, net.depthwise(y, 3))
    assert [operation.taps for operation in lower(model.graph).operations[:-1]] == taps


@pytest.mark.parametrize("before", ["pad", "slice"])
def test_a_transposed_convolution_absorbs_no_neighbour_that_it_cannot(tmp_path, before):
    net = builder((1, 3, 4, 6))
    x = net.conv(net.input, 5)
    x = net.node("Pad", x, [0, 0, 1, 1] * 2) if before == "pad" else every(net, x, 2, 0, 1)
    skip, y = (net.node("ConvTranspose", x, net.weights(5, 4, 2, 2), strides=[2, 2]) for _ in "ab")
    check_on_dies(tmp_path, net, net.node("Add", skip, y))


@pytest.mark.parametrize(
    ("channels", "side", "mode"), [(40, 2, "CRD"), (32, 2, "DCR"), (3, 4, "DCR"), (5, 1, "CRD")]
)
def test_depth_to_space_between_layers(tmp_path, channels, side, mode):
    net = builder((1, 3, 3, 5))
    y = net.node("DepthToSpace", net.conv(net.input, channels * side**2), blocksize=side, mode=mode)
    model = check_on_dies(tmp_path, net, net.conv(net.node("Relu", y), 4, 3))
    _, *movers, _ = lower(model.graph).operations
    assert max(operation.taps for operation in movers) <= side**2


def test_depth_to_space_after_the_last_layer_stays_on_the_host(tmp_path):
    net = builder((1, 3, 3, 5))
    y = net.node("DepthToSpace", net.conv(net.input, 8), blocksize=2)
    assert kinds(check_against_onnxruntime(tmp_path, net.finish(y, samples=4), 0.03)) == ["conv"]


def every(net, x, step, *starts):
    for axis, start in enumerate(starts, 2):
        x = net.node("Slice", x, [start], [1 << 62], [axis], [step])
    return x


def unshuffle(net, x):
    squares = net.node("Reshape", x, [1, x.channels, x.size[0] // 2, 2, x.size[1] // 2, 2])
    planes = net.node("Transpose", squares, perm=[0, 1, 3, 5, 2, 4])
    return net.node("Reshape", planes, [1, -1, x.size[0] // 2, x.size[1] // 2])


STEMS = {
    "focus": lambda net, x: net.concat(*(every(net, x, 2, i % 2, i // 2) for i in range(4))),
    "space to depth": lambda net, x: net.node("SpaceToDepth", x, blocksize=2),
    "pixel unshuffle": unshuffle,
    "odd pixels": lambda net, x: every(net, x, 2, 1, 1),
}
SAMPLINGS = STEMS | {
    "crop": lambda net, x: net.node("Slice", x, [2, 1], [-1, 6], [2, 3]),
    "every third": lambda net, x: every(net, x, 3, 0, 2),
    "one row": lambda net, x: net.node("Gather", x, [5], axis=2),
    "passthrough": lambda net, x: net.concat(unshuffle(net, x), net.conv(x, 4, strides=[2, 2])),
    "sum of phases": lambda net, x: net.node("Add", every(net, x, 2, 0), every(net, x, 2, 1)),
}


@pytest.mark.parametrize("stem", STEMS)
def test_a_sliced_stem_is_one_layer_on_the_folded_input(tmp_path, stem):
    net = builder((1, 3, 8, 12))
    x = STEMS[stem](net, net.input)
    model = check_on_dies(tmp_path, net, net.conv(x, 8, 3))
    assert kinds(model) == ["conv"] and lower(model.graph).input.folded
    assert model.graph.layers[0].macs == 4 * 6 * 8 * 9 * x.channels


@pytest.mark.parametrize("sampling", SAMPLINGS)
def test_every_reader_takes_sampled_pixels(tmp_path, sampling):
    net = builder((1, 3, 8, 12))
    x = SAMPLINGS[sampling](net, net.silu(net.conv(net.input, 5)))
    readers = net.conv(x, 4, 3, dilations=[1, 2], pads=[1, 2, 2, 3]), net.depthwise(x, 3)
    check_on_dies(tmp_path, net, x, *readers, net.batch_norm(x))


def test_one_channel_is_repeated_many_times(tmp_path):
    net = builder()
    x, gate = net.conv(net.input, 20), net.node("Sigmoid", net.conv(net.input, 1))
    repeated = net.conv(net.concat(*[gate] * 12), 3)
    check_on_dies(tmp_path, net, net.node("Mul", x, gate), repeated)
