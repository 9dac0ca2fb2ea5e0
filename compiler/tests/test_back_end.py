"""The machine model, given only a bundle's bytes, must equal the integer graph."""

import re
from dataclasses import replace

import numpy as np
import pytest
from back_end import assert_results, integer_graph, random_case, random_frames, with_uops

from quadring.backend.build import build_bundle
from quadring.errors import QuadringError
from quadring.examples import Builder, example_network
from quadring.lower import lower
from quadring.partition import GOALS
from quadring.run.model import MachineModel, ModelError
from quadring.schedule import Banding
from quadring.spec.kernels import decode_uop
from quadring.spec.machine import BANKS, Machine
from quadring.spec.registers import LoadTarget
from quadring.spec.uop import ARRAY_OPCODES, UOP, Opcode, Queue

FINE = Banding(waves=16, least_pixels=1, least_cycles=1)
SMALL = Machine(bank_depth=2048)


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    return integer_graph(example_network(0, size=32), tmp_path_factory.mktemp("example"))


def check_on_model(graph, bundle, frames=3, seeds=2):
    inputs, expected = random_frames(graph, bundle, frames)
    for seed in range(seeds):
        assert_results(bundle, MachineModel(bundle, seed).run(inputs), expected)


@pytest.mark.parametrize("seed", range(20))
def test_random_network(seed, tmp_path):
    graph, banding = random_case(seed, tmp_path)
    machine = replace(SMALL, dies=[4, 4, 2, 1][seed % 4])
    for goal in GOALS:
        check_on_model(graph, build_bundle(graph, machine, banding, goal=goal))


def test_rings_and_stamps_run_on_past_the_frame_counter(tmp_path):
    graph = integer_graph(example_network(1, size=12), tmp_path)
    check_on_model(graph, build_bundle(graph, SMALL, FINE), frames=36, seeds=1)


@pytest.mark.parametrize("dies", [1, 2, 4])
def test_the_sram_that_an_error_asks_for_is_enough(example, dies):
    with pytest.raises(QuadringError, match=r"bytes of SRAM, [\d,]+ more") as error:
        build_bundle(example, Machine(dies, bank_depth=16))
    depth = int(re.search(r"bank_depth=(\d+)", str(error.value))[1])
    check_on_model(example, build_bundle(example, Machine(dies, bank_depth=depth)))


def test_the_machine_that_an_error_asks_for_makes_up_for_every_shortfall(example):
    small = Machine(bank_depth=16, uops=4, descriptors=3)
    with pytest.raises(QuadringError) as error:
        build_bundle(example, small)
    setting = re.search(r"--machine (\S*\d)", str(error.value))[1]
    sizes = {name: int(size) for name, size in (each.split("=") for each in setting.split(","))}
    assert set(sizes) == {"bank_depth", "uops", "descriptors"}
    check_on_model(example, build_bundle(example, Machine(**sizes)))


def test_weights_beyond_one_die_are_spread_and_not_blamed_on_the_input(tmp_path):
    net = Builder(np.random.default_rng(0), (1, 2100))
    graph = integer_graph(net.finish(net.dense(net.input, 2100), samples=1), tmp_path)
    with pytest.raises(
        QuadringError, match=r"weights alone take 4,49.*Try --dies 4, or --external-memory\.$"
    ):
        build_bundle(graph, Machine(dies=1))
    check_on_model(graph, build_bundle(graph, Machine()), frames=1, seeds=1)


def test_no_output_is_held_whole_while_another_leaves(tmp_path):
    net = Builder(np.random.default_rng(0), (1, 3, 128, 32))
    outputs = [net.conv(net.input, 16, 3) for _ in range(3)]
    graph = integer_graph(net.finish(*outputs, samples=1), tmp_path)
    one_output = 128 * 32 * 2 // BANKS
    check_on_model(graph, build_bundle(graph, Machine(1, bank_depth=one_output)), frames=2, seeds=1)


def test_few_uops_and_oasm_words_mean_coarser_bands_and_groups(example):
    bundle = build_bundle(example, replace(SMALL, uops=40, oasm_words=30), FINE)
    assert max(die["uops"] for die in bundle.report["dies"]) <= 40
    assert max(len(die.entries(LoadTarget.OASM)) for die in bundle.dies) <= 30
    check_on_model(example, bundle)


@pytest.mark.parametrize("resource", ["uops", "descriptors", "sync_counters", "oasm_words"])
def test_each_limit_is_named(example, resource):
    with pytest.raises(QuadringError, match=f"does not fit.*--machine {resource}="):
        build_bundle(example, replace(SMALL, **{resource: 2}))


@pytest.mark.parametrize("die", range(4))
def test_model_exposes_missing_waits(example, die):
    bundle = build_bundle(example, SMALL, FINE)

    def unguarded(uop):
        return uop | {"wait0": {}, "wait1": {}} if uop["opcode"] in ARRAY_OPCODES else uop

    with pytest.raises((AssertionError, ModelError)):
        check_on_model(example, with_uops(bundle, die, unguarded))


def test_model_reports_a_deadlock(example):
    silent = with_uops(build_bundle(example, SMALL), 1, lambda uop: uop | {"signal": {}})
    with pytest.raises(ModelError, match=r"deadlocks at die 0"):
        check_on_model(example, silent)


def test_a_skip_is_one_multicast_and_joins_carry_extra_waits(tmp_path):
    net = Builder(np.random.default_rng(0), (1, 16, 8, 8))
    stages = [net.conv(net.input, 16, 3)]
    for _ in range(3):
        stages.append(net.conv(net.concat(*stages), 16, 3))
    graph = integer_graph(net.finish(stages[-1]), tmp_path)
    bundle = build_bundle(graph, SMALL, FINE)
    opcodes = [UOP.unpack(uop)["opcode"] for uop in bundle.dies[0].entries(LoadTarget.UOP)]
    assert opcodes.count(Opcode.SEND) == bundle.report["layers"][0]["bands"]
    assert Opcode.JOIN in opcodes
    check_on_model(graph, bundle, frames=6)


@pytest.mark.parametrize(
    ("size", "kernel", "attributes", "folded"),
    [
        ((8, 12), 3, {"strides": [2, 2]}, True),
        ((8, 12), 3, {"strides": [2, 2], "pads": [0, 0, 1, 1]}, True),
        ((16, 16), 7, {"strides": [2, 4]}, True),
        ((16, 8), (2, 3), {"strides": [4, 2], "dilations": [3, 2], "pads": [1, 2, 0, 1]}, True),
        ((9, 12), 3, {"strides": [2, 2]}, False),
        ((8, 12), 3, {"strides": [2, 1]}, False),
    ],
)
def test_stem_folds_where_it_can(size, kernel, attributes, folded, tmp_path):
    net = Builder(np.random.default_rng(0), (1, 3, *size))
    graph = integer_graph(net.finish(net.conv(net.input, 8, kernel, **attributes)), tmp_path)
    assert lower(graph).input.folded == folded
    check_on_model(graph, build_bundle(graph, SMALL, FINE))


@pytest.mark.parametrize(
    ("shape", "attributes", "depth", "in_patches"),
    [
        ((3, 8, 12), {}, 2048, True),
        ((1, 16, 8), {}, 2048, True),
        ((3, 8, 12), {"pads": [1, 1, 0, 0]}, 2048, True),
        ((3, 8, 12), {"pads": [0, 0, 1, 1]}, 2048, False),
        ((4, 8, 12), {}, 2048, False),
        ((3, 32, 32), {}, 30, False),  # which has room for a camera's frame only if that is folded
    ],
)
def test_stem_reads_patches_where_it_can(shape, attributes, depth, in_patches, tmp_path):
    net = Builder(np.random.default_rng(0), (1, *shape))
    stem = net.conv(net.input, 8, 3, strides=[2, 2], **attributes)
    graph = integer_graph(net.finish(stem), tmp_path)
    bundle = build_bundle(graph, Machine(2, bank_depth=depth), FINE)
    first = decode_uop(
        bundle.dies[0].entries(LoadTarget.UOP)[bundle.dies[0].queues[Queue.INPUT][-1]]
    )
    assert first["body"]["patches"] == in_patches
    check_on_model(graph, bundle)


def test_channels_read_twice_or_out_of_order(tmp_path):
    net = Builder(np.random.default_rng(0), (1, 50, 4, 4))
    a, _, c = net.split(net.conv(net.input, 70), 5, 45, 20)
    graph = integer_graph(net.finish(net.conv(net.concat(c, a, a, c), 8, 3)), tmp_path)
    check_on_model(graph, build_bundle(graph, SMALL, FINE))
