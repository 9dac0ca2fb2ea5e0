"""A layer's cheaper forms take fewer cycles, and give the same codes."""

from dataclasses import replace

import numpy as np
import pytest
from back_end import assert_results, integer_graph, random_frames
from front_end import builder

from quadring.backend.build import build_bundle
from quadring.lower import lower
from quadring.lower.rewrites import rewrite_layers
from quadring.lower.rewrites.packing import packed_chains
from quadring.quantize.reference import run_graph
from quadring.quantize.verify import verify
from quadring.run.model import MachineModel
from quadring.spec.machine import Machine


def rewritten(graph):
    """Checks that no tensor changes."""
    result = rewrite_layers(graph)
    verify(result)
    shape = graph.input.height, graph.input.width, graph.input.channels
    codes = np.random.default_rng(0).integers(-128, 128, shape)
    values = run_graph(result, codes)
    for name, want in run_graph(graph, codes).items():
        np.testing.assert_array_equal(values[name], want, name)
    return result


def check_on_machine(graph):
    bundle = build_bundle(graph, Machine())
    frames, expected = random_frames(graph, bundle, 2)
    assert_results(bundle, MachineModel(bundle).run(frames), expected)


def pool(b, x, side):
    return b.node("MaxPool", x, kernel_shape=[side] * 2, pads=[side // 2] * 4)


def pool_taps(graph):
    return sum(np.prod(each.window.kernel) for each in graph.layers if each.kind == "max")


@pytest.mark.parametrize("spelling", ["side by side", "in a row"])
def test_a_pyramid_of_pools_takes_few_taps(tmp_path, spelling):
    b = builder((1, 16, 20, 20))
    maps = [b.conv(b.input, 32)]
    for side in (5, 9, 13):
        maps.append(pool(b, maps[-1], 5) if spelling == "in a row" else pool(b, maps[0], side))
    graph = integer_graph(b.finish(b.conv(b.concat(*maps), 16), samples=2), tmp_path)
    assert pool_taps(rewritten(graph)) == 2 * (5 + 3 + 3)
    check_on_machine(graph)


@pytest.mark.parametrize("seed", range(12))
def test_any_pools_of_one_map_keep_their_values(tmp_path, seed):
    rng = np.random.default_rng(seed)
    b = builder((1, 40, *rng.integers(12, 20, 2).tolist()), seed=seed)
    maps, outputs = [b.input], []
    for _ in range(5):
        kernel = rng.integers(1, 10, 2)
        before = rng.integers(kernel)
        x = maps[rng.integers(len(maps))]
        pads, stride = [*before, *(kernel - 1 - before)], 1 + (rng.random() < 0.2)
        y = b.node("MaxPool", x, kernel_shape=kernel, pads=pads, strides=[stride, 1])
        y = b.node("Tanh", y) if rng.random() < 0.2 else y
        maps.append(y)
        outputs.append(y)
    graph = integer_graph(b.finish(*outputs, samples=2), tmp_path)
    assert pool_taps(rewritten(graph)) < pool_taps(graph)


def test_a_pool_that_changes_its_codes_is_not_read_in_place_of_its_input(tmp_path):
    b = builder((1, 16, 20, 20))
    graph = integer_graph(b.finish(pool(b, b.input, 5), pool(b, b.input, 9), samples=2), tmp_path)
    first, second = graph.layers
    clipped = replace(first, requantizer=replace(first.requantizer, high=50))
    assert pool_taps(rewritten(graph)) == 2 * (5 + 3)
    assert pool_taps(rewritten(replace(graph, layers=(clipped, second)))) == 2 * (5 + 9)


def test_a_small_pool_stays_one_layer(tmp_path):
    b = builder((1, 16, 6, 6))
    graph = integer_graph(b.finish(pool(b, b.input, 3), samples=2), tmp_path)
    assert len(lower(graph).operations) == 1


def cycles(graph):
    return sum(each.frame_cycles() for each in lower(graph).operations)


@pytest.mark.parametrize(
    ("channels", "kernel", "attributes", "most_cycles_a_pixel"),
    [
        (1, 5, {}, 16),
        (3, 3, {}, 13),
        (3, 9, {}, 110),
        (2, (10, 4), {"strides": [2, 1], "pads": [4, 1, 5, 2]}, 45),
        (4, (1, 7), {"dilations": [1, 3]}, 16),
    ],
)
def test_a_narrow_stem_is_packed(tmp_path, channels, kernel, attributes, most_cycles_a_pixel):
    b = builder((1, channels, 31, 48))
    y = b.conv(b.input, 64, kernel, **attributes)
    graph = integer_graph(b.finish(b.node("Relu", y), samples=2), tmp_path)
    assert sum(each.macs for each in rewritten(graph).layers) == graph.layers[0].macs
    assert cycles(graph) <= (most_cycles_a_pixel + 4) * np.prod(y.size)
    check_on_machine(graph)


@pytest.mark.parametrize("seed", range(10))
def test_every_packing_gives_the_same_codes(tmp_path, seed):
    rng = np.random.default_rng(seed)
    b = builder((1, int(rng.integers(1, 5)), 17, 15), seed=seed)
    strides, dilations, kernel = rng.integers(1, [[4], [3], [6]], (3, 2)).tolist()
    pads = rng.integers(4, size=4).tolist()
    y = b.conv(
        b.input, 3, [kernel[0] + 1, kernel[1]], strides=strides, dilations=dilations, pads=pads
    )
    graph = integer_graph(b.finish(y, samples=2), tmp_path)
    codes = rng.integers(-128, 128, (17, 15, b.input.channels))
    name, chains = graph.outputs[0].name, list(packed_chains(graph.layers[0]))
    assert chains
    for chain in chains:
        got = run_graph(replace(graph, layers=chain), codes)[name]
        np.testing.assert_array_equal(got, run_graph(graph, codes)[name])


def test_a_stem_that_folds_well_is_not_packed(tmp_path):
    b = builder((1, 3, 64, 64))
    graph = integer_graph(b.finish(b.conv(b.input, 16, 3, strides=[2, 2]), samples=2), tmp_path)
    assert lower(graph).input.folded and rewritten(graph).layers == graph.layers


@pytest.mark.parametrize(
    ("kernel", "pads"), [(3, [1, 1, 1, 1]), (3, [0, 0, 1, 1]), ((1, 4), [0, 3, 0, 0])]
)
def test_a_wide_stem_of_stride_two_takes_two_tiles(tmp_path, kernel, pads):
    b = builder((1, 3, 48, 64))
    y = b.conv(b.input, 80, kernel, strides=[2, 2], pads=pads)
    graph = integer_graph(b.finish(b.node("Relu", y), samples=2), tmp_path)
    assert sum(each.macs for each in rewritten(graph).layers) == graph.layers[0].macs
    network = lower(graph)
    assert network.input.folded and network.operations[-1].taps <= 2
    check_on_machine(graph)


def test_a_convolution_of_one_channel_is_depthwise(tmp_path):
    b = builder((1, 1, 31, 31))
    graph = integer_graph(b.finish(b.conv(b.input, 1, 3), samples=2), tmp_path)
    assert [each.kind for each in rewritten(graph).layers] == ["depthwise"]
