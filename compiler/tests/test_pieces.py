"""Passes that change which maps are stored: pieces, slices of groups, and merged siblings."""

from dataclasses import replace

import numpy as np
import pytest
from back_end import assert_results, random_frames
from front_end import (
    builder,
    check_against_onnxruntime,
    check_contract,
    imported,
    kinds,
    quantize_with_onnxruntime,
    quantized,
    run_integer,
)

from quadring.backend.build import build_bundle
from quadring.errors import CompilerFault
from quadring.lower import lower
from quadring.onnx_import import import_model
from quadring.onnx_import.optimize import pieces
from quadring.quantize import passes, quantize_model
from quadring.quantize.file_check import check_against_file
from quadring.run.model import MachineModel
from quadring.spec.machine import Machine


def relu(b, x):
    return b.node("Relu", x)


def ghost(b, x, channels):
    primary = relu(b, b.conv(x, channels // 2))
    return b.concat(primary, relu(b, b.depthwise(primary, 3)))


def gated(b, x):
    squeezed = relu(b, b.conv(b.node("GlobalAveragePool", x), 8))
    return b.node("Mul", x, b.node("Sigmoid", b.conv(squeezed, x.channels)))


def ghost_block():
    b = builder((1, 24, 24, 24))
    x = gated(b, b.depthwise(ghost(b, b.input, 72), 3, strides=[2, 2]))
    shortcut = b.conv(b.input, 88, strides=[2, 2])
    return b.finish(b.conv(b.node("Add", ghost(b, x, 88), shortcut), 8), samples=4)


def shuffled(b, x):
    halves = b.node("Reshape", x, [1, 2, x.channels // 2, *x.size])
    return b.node("Reshape", b.node("Transpose", halves, perm=[0, 2, 1, 3, 4]), x.shape)


def shuffle_stage(units):
    b = builder((1, 16, 14, 14))
    x = relu(b, b.conv(b.input, 232))
    for _ in range(units):
        kept, changed = b.split(x, x.channels // 2, x.channels // 2)
        x = shuffled(b, b.concat(kept, relu(b, b.conv(changed, changed.channels))))
    return b.finish(b.conv(b.depthwise(x, 3, strides=[2, 2]), 8), samples=4)


def copied_channels(model):
    return sum(x.output.channels for x in model.graph.layers if x.kind == "conv" and not x.density)


def check_on_machine(graph):
    bundle = build_bundle(graph, Machine())
    frames, expected = random_frames(graph, bundle, 1)
    assert_results(bundle, MachineModel(bundle).run(frames), expected)


def test_channel_wise_layers_read_the_pieces_of_a_concat_in_place(tmp_path):
    model = check_against_onnxruntime(tmp_path, ghost_block(), tolerance=0.04)
    assert copied_channels(model) == 0
    check_on_machine(model.graph)


@pytest.mark.parametrize(("units", "most_copied"), [(2, 0), (8, 16)])
def test_channel_shuffles_copy_next_to_nothing(tmp_path, units, most_copied):
    model = check_against_onnxruntime(tmp_path, shuffle_stage(units), tolerance=0.06)
    assert copied_channels(model) <= most_copied


def test_halves_of_one_map_are_multiplied_without_a_copy(tmp_path):
    b = builder((1, 16, 24, 24))
    halves = b.split(b.depthwise(b.conv(b.input, 80), 3), 40, 40)
    network = b.finish(b.node("Mul", *halves), samples=4)
    assert copied_channels(check_against_onnxruntime(tmp_path, network, tolerance=0.04)) == 0


def test_a_small_concat_is_still_copied(tmp_path):
    b = builder((1, 8, 6, 6))
    x = b.concat(*(b.conv(b.input, 4) for _ in range(3)))
    network = b.finish(b.depthwise(b.depthwise(x, 3), 3), samples=4)
    assert copied_channels(check_against_onnxruntime(tmp_path, network)) == 12


@pytest.mark.parametrize("seed", range(8))
def test_any_choice_of_channels_survives_being_cut(tmp_path, seed):
    rng = np.random.default_rng(seed)
    b = builder((1, 8, 24, 24), seed=seed)
    maps = [b.conv(b.input, int(rng.integers(40, 90))) for _ in range(2)]

    def chosen(count):
        whole = b.concat(*(maps[at] for at in rng.permutation(len(maps))[:2]))
        first = rng.integers(whole.channels)
        step = rng.choice([1, 1, 2, -1])
        return b.node("Gather", whole, (first + step * np.arange(count)) % whole.channels, axis=1)

    for operator in rng.choice(["Add", "Mul", "MaxPool", "depthwise"], 3):
        x = chosen(int(rng.integers(40, 80)))
        if operator == "MaxPool":
            maps.append(b.node("MaxPool", x, kernel_shape=[2, 2], pads=[1, 1, 0, 0]))
        elif operator == "depthwise":
            maps.append(b.silu(b.depthwise(x, 3)))
        else:
            maps.append(b.node(operator, x, chosen(x.channels)))
    check_against_onnxruntime(tmp_path, b.finish(*maps[2:], samples=3), tolerance=0.06)


def test_the_pieces_of_a_quantised_file_keep_its_grids(tmp_path):
    network = ghost_block()
    model = import_model(quantize_with_onnxruntime(tmp_path, network, per_channel=True))
    assert model.graph.moved
    check_against_file(model, [network.samples[:1]])
    check_contract(quantize_model(model))


def test_the_check_against_the_file_sees_into_pieces(tmp_path, monkeypatch):
    def with_wrong_bias(*arguments, making=pieces._making):
        layer = making(*arguments)
        strided = layer.kind == "depthwise" and layer.window.stride == (2, 2)
        wrong = strided and layer.output.name.endswith("piece0")
        return replace(layer, bias=layer.bias + 0.01) if wrong else layer

    monkeypatch.setattr(pieces, "_making", with_wrong_bias)
    network = ghost_block()
    with pytest.raises(CompilerFault, match=r"from node conv5 .*\n.*its pass cut-into-pieces"):
        check_against_file(imported(tmp_path, network), [network.samples[:1]])


@pytest.mark.parametrize(
    ("channels", "groups", "outputs"), [(104, 13, 104), (96, 4, 48), (48, 48, 96)]
)
def test_groups_are_not_stored_dense(tmp_path, channels, groups, outputs):
    b = builder((1, 16, 14, 14))
    x = relu(b, b.batch_norm(b.conv(b.conv(b.input, channels), outputs, 3, group=groups)))
    model = check_against_onnxruntime(tmp_path, b.finish(b.conv(x, 8), samples=4), tolerance=0.04)
    _, *grouped, _ = lower(model.graph).operations
    assert sum(len(each.weights) for each in grouped) <= channels * outputs * 9 * 0.6
    assert sum(each.macs for each in grouped) == channels * outputs * 9 * 14 * 14 // groups


@pytest.mark.parametrize("through_depthwise", [False, True])
def test_narrow_heads_share_layers_and_keep_their_results(tmp_path, monkeypatch, through_depthwise):
    b = builder((1, 64, 24, 24))
    heads = [b.node("Conv", b.input, 10.0**n * b.weights(n, 64, 1, 1)) for n in (1, 4, 2, 9)]
    if through_depthwise:
        heads = [b.depthwise(each, 3) for each in heads]
    heads[2] = b.node("Sigmoid", heads[2])
    network = b.finish(*heads, samples=4)
    model = quantized(tmp_path, network)
    assert kinds(model) == (["conv", *["depthwise"] * 2] if through_depthwise else ["conv"] * 2)
    check_on_machine(model.graph)

    monkeypatch.setattr(passes, "merge_siblings", lambda graph: (graph, {}))
    apart, x = quantized(tmp_path, network), network.samples[:1]
    np.testing.assert_equal(run_integer(model, x), run_integer(apart, x))
    assert len({sum(x.macs for x in each.graph.layers) for each in (model, apart)}) == 1
