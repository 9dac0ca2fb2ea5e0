"""Layers that several dies share: for latency, and at the cuts of a pipeline."""

import json
import random

import numpy as np
import pytest
from back_end import assert_results, integer_graph, random_case, random_frames, with_uops

import quadring
from quadring.backend.build import build_bundle
from quadring.backend.planner import Planner
from quadring.bundle.check import UnsafeBundleError, check_bundle
from quadring.bundle.rings import Descriptor
from quadring.cli.main import main
from quadring.compare.stored import WatchedMachine
from quadring.errors import QuadringError
from quadring.examples import Builder, example_network, yolo_like_network
from quadring.examples.kernel_blocks import ExportStyle, attention
from quadring.lower import lower
from quadring.partition import GOALS, LEVELS, Partition, Subnet, candidates
from quadring.partition.split import Split, even_splits, on_die
from quadring.quantize.reference import run_graph
from quadring.run.model import MachineModel
from quadring.schedule import Banding
from quadring.schedule.links import Link
from quadring.spec.kernels import decode_uop
from quadring.spec.machine import WORD_BYTES, Machine
from quadring.spec.registers import LoadTarget
from quadring.spec.uop import TRANSFER_BODY, UOP, Opcode
from quadring.timing import Sequences, pin, pulse, ttl_init

FINE = Banding(waves=8, least_pixels=1, least_cycles=1)
SMALL = Machine(bank_depth=2048)


def check_on_model(graph, bundle, frames=2):
    inputs, expected = random_frames(graph, bundle, frames)
    assert_results(bundle, MachineModel(bundle).run(inputs), expected)


def uops_of(bundle, die):
    return [decode_uop(word) for word in bundle.dies[die].entries(LoadTarget.UOP)]


def build_with(monkeypatch, graph, banding, choose, **kind):
    """With the split that `choose` gives each operation, whatever it costs."""

    def forced(planner, level):
        subnets = [
            Subnet((op,), at, choose(op)) for at, op in enumerate(planner.network.operations)
        ]
        return iter([Partition(level, subnets, **kind)])

    monkeypatch.setattr(Planner, "partitions", forced)
    return build_bundle(graph, SMALL, banding)


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    return integer_graph(yolo_like_network(0, (64, 64)), tmp_path_factory.mktemp("detector"))


@pytest.fixture(scope="module")
def funnel(tmp_path_factory):
    """Large maps with few weights, and then small maps with many."""
    net = Builder(np.random.default_rng(0), (1, 16, 32, 32))
    value = net.conv(net.conv(net.input, 16, 3), 16, 1)
    for channels in (32, 64, 128):
        value = net.conv(value, channels, 3, strides=[2, 2])
        value = net.conv(value, channels, 1)
    return integer_graph(net.finish(value, samples=1), tmp_path_factory.mktemp("funnel"))


@pytest.fixture(scope="module")
def split(funnel):
    return build_bundle(funnel, Machine(bank_depth=400), goal="latency")


@pytest.mark.parametrize("seed", range(200, 212))
def test_any_mix_of_splits_is_right(seed, tmp_path, monkeypatch):
    (graph, banding), rng = random_case(seed, tmp_path), random.Random(seed)
    splits = [*even_splits(4), on_die(0), Split((2, 0), shares=(0.3, 0.7))]

    def choose(operation):
        return rng.choice([split for split in splits if split.suits(operation)])

    check_on_model(graph, build_with(monkeypatch, graph, banding, choose, in_step=True))


@pytest.mark.parametrize("seed", range(220, 230))
def test_any_layers_may_be_shared_in_a_pipeline(seed, tmp_path, monkeypatch):
    (graph, banding), rng = random_case(seed, tmp_path), random.Random(seed)
    dies = [0]

    def choose(operation):
        share, reach = rng.uniform(0.2, 0.8), (dies[-1], dies[-1] + 1)
        split = Split(reach, shares=(share, 1 - share), in_turns=rng.random() < 0.5)
        if reach[1] == 4 or not split.suits(operation) or rng.random() < 0.5:
            return on_die(dies[-1])
        dies.append(reach[1])
        return split

    check_on_model(graph, build_with(monkeypatch, graph, banding, choose, streams=True), frames=6)


@pytest.mark.parametrize(("dies", "level"), [(1, 2), (2, 2), *((4, level) for level in LEVELS)])
def test_detector_for_latency(detector, dies, level):
    bundle = build_bundle(detector, Machine(dies), level=level, goal="latency")
    check_on_model(detector, bundle)
    attention = [part for part in bundle.report["layers"] if part["opcode"] == "ATTENTION"]
    assert sum(part["rows"] for part in attention) == attention[0]["rows"] * len(attention) > 0


def test_large_maps_go_by_rows_and_heavy_layers_by_groups(funnel, split):
    subnets, pipeline = split.report["subnets"], build_bundle(funnel, Machine()).report
    assert (subnets[0]["split"], subnets[-1]["split"]) == ("rows", "groups")
    assert split.report["predicted_latency"] < 0.6 * pipeline["predicted_latency"]
    assert sum(part["macs"] for part in split.report["layers"]) == split.report["macs"]
    check_on_model(funnel, split, frames=6)


def test_only_boundaries_exchange_and_the_report_counts_it(split):
    sent = 0
    for die, image in enumerate(split.dies):
        views = [Descriptor.decode(word) for word in image.entries(LoadTarget.DESCRIPTOR)]
        for uop in (uop for uop in uops_of(split, die) if uop["opcode"] == Opcode.SEND):
            view = views[uop["body"]["descriptor"]]
            sent += uop["rows"] * view.row_words * view.groups * WORD_BYTES
    subnets, result = split.report["subnets"], split.result_words * WORD_BYTES
    assert sent == sum(subnet["sent_bytes"] for subnet in subnets) + result * 3 // 4
    assert all(subnet["waits"] >= subnet["sync_variables"] > 0 for subnet in subnets)
    assert any(len(subnet["layers"]) > 1 for subnet in subnets)
    tensors = {tensor["name"]: tensor for tensor in split.report["tensors"]}
    outputs = {part["name"]: part["output"] for part in split.report["layers"]}
    for inner in (name for subnet in subnets for name in subnet["layers"][:-1]):
        parts = [part for part in split.report["layers"] if part["name"] == inner]
        width = tensors[outputs[inner]]["shape"][3]
        own = {part["die"]: part["rows"] * part["groups"] * width * WORD_BYTES for part in parts}
        assert all(ring["bytes"] <= own[ring["die"]] for ring in tensors[outputs[inner]]["rings"])


@pytest.fixture(scope="module")
def transformer(tmp_path_factory):
    """Attention goes by rows, and the layer before it has too few pixels for that."""
    net = Builder(np.random.default_rng(0), (1, 16, 4, 4))
    value = attention(net, net.conv(net.input, 256), 2, 16, 32, ExportStyle())
    return integer_graph(net.finish(value, samples=1), tmp_path_factory.mktemp("transformer"))


@pytest.mark.parametrize(
    ("name", "network", "goal", "dies", "resource"),
    [
        ("split_at_calls", "transformer", "latency", 4, "cycles"),
        ("partition_by_anchors", "funnel", "latency", 4, "cycles"),
        ("partition_by_anchors", "funnel", "latency", 4, "words"),
        ("partition_by_anchors", "funnel", "throughput", 4, "words"),
        ("fuse_splits", "detector", "latency", 4, "cycles"),
        ("fuse_subnets", "funnel", "throughput", 1, "words"),
    ],
)
def test_switching_off_a_pass_costs(request, monkeypatch, name, network, goal, dies, resource):
    def cost():
        lowered = lower(request.getfixturevalue(network))
        found = Planner(lowered, Machine(dies), FINE, goal=goal).plan(2).schedule
        words = max(die.memory.words for die in found.dies)
        return {"cycles": found.prediction.latency, "words": words}[resource]

    def switched_off(given, *_):
        return [Subnet(given.operations)] if name == "split_at_calls" else given

    with_it = cost()
    monkeypatch.setattr(candidates, name, switched_off)
    assert cost() > 1.02 * with_it


def test_a_heavy_layer_is_shared_to_even_out_a_pipeline(tmp_path):
    net = Builder(np.random.default_rng(0), (1, 16, 64, 32))
    graph = integer_graph(net.finish(net.conv(net.conv(net.input, 16, 5), 16), samples=1), tmp_path)
    whole, shared = build_bundle(graph, SMALL, Banding()), build_bundle(graph, SMALL)
    assert shared.report["predicted_interval"] < whole.report["predicted_interval"] / 3
    assert shared.report["subnets"][0]["dies"] == [0, 1, 2, 3]
    check_on_model(graph, shared, frames=6)


def test_a_die_that_a_sequence_uses_keeps_some_work(tmp_path):
    net = Builder(np.random.default_rng(0), (1, 16, 1, 1))
    graph = integer_graph(net.finish(net.conv(net.conv(net.input, 16), 16)), tmp_path)
    alone = build_bundle(graph, SMALL, goal="latency")
    assert {part["die"] for part in alone.report["layers"]} == {3}
    strobe = Sequences(before=ttl_init(pin(0, 0)) >> pulse(pin(0, 0), 10))
    for goal in GOALS:
        check_on_model(graph, build_bundle(graph, SMALL, goal=goal, sequences=strobe))


def without_one(bundle, die, is_victim, change):
    """One bundle for each of the die's first few such UOPs, with that one changed."""
    uops = [UOP.unpack(word) for word in bundle.dies[die].entries(LoadTarget.UOP)]
    victims = list(filter(is_victim, uops))[:4]
    assert victims
    for victim in victims:
        yield with_uops(bundle, die, lambda uop, v=victim: uop | change(uop) if uop == v else uop)


def test_the_check_misses_no_wait(split):
    def computes(uop):
        return uop["opcode"] == Opcode.CONV and uop["wait1"]["enable"]

    for broken in without_one(split, 2, computes, lambda uop: {"wait1": {}}):
        with pytest.raises(UnsafeBundleError, match=r"reads? rows"):
            check_bundle(broken)


def test_the_check_misses_no_halo_row(split):
    def is_halo(uop):
        return uop["opcode"] == Opcode.SEND and uop["rows"] == 1

    def wrong_row(uop):
        """It still signals, so that its reader does not hang."""
        return {"row": uop["row"] + (1 if uop["row"] % 2 == 0 else -1)}

    for broken in without_one(split, 2, is_halo, wrong_row):
        with pytest.raises(UnsafeBundleError, match=r"rows|words"):
            check_bundle(broken)


def test_the_check_misses_no_grant(split):
    def is_grant(uop):
        return uop["opcode"] == Opcode.GRANT and TRANSFER_BODY.unpack(uop["body"])["dies"]

    def unguarded(uop):
        return uop | {"wait0": {}, "wait1": {}} if is_grant(uop) else uop

    for die in (
        die for die in range(4) if any(u["opcode"] == Opcode.GRANT for u in uops_of(split, die))
    ):
        with pytest.raises(UnsafeBundleError, match=r"overwrite|at once|run ahead"):
            check_bundle(with_uops(split, die, unguarded))


def test_every_tensor_of_a_split_can_be_watched(funnel, split):
    stored = np.random.default_rng(0).integers(-128, 128, (32, 32, 16))
    machine, expected = WatchedMachine(split), run_graph(funnel, stored)
    machine.run(stored)
    assert len(machine.tensors) == len(funnel.layers)
    for tensor in machine.tensors:
        np.testing.assert_array_equal(tensor.codes, expected[tensor.name])


def test_sends_share_a_link():
    link = Link()
    assert [link.book(*each) for each in [(100, 50), (0, 20), (90, 30), (120, 10)]] == [
        150,
        20,
        170,
        180,
    ]


def test_both_goals_from_the_command_line(tmp_path, capsys):
    model, samples = example_network(0, size=32).write(tmp_path)
    results, latencies = [], []
    for goal in GOALS:
        options = ["--calibrate", str(samples), "--method", "minmax", "--goal", goal]
        assert main(["compile", str(model), "-o", str(tmp_path / goal), *options]) == 0
        compiled = quadring.load(tmp_path / goal)
        results.append([frame.outputs for frame in compiled.run(np.load(samples)[:2]).frames])
        latencies.append(compiled.report["predicted_latency"])
        capsys.readouterr()
        assert main(["inspect", str(model), "--json", "--goal", goal]) == 0
        assert json.loads(capsys.readouterr().out)["predicted_latency"] == latencies[-1]
    np.testing.assert_equal(*results)
    assert latencies[1] < latencies[0]
    with pytest.raises(QuadringError, match=r"no goal 'speed'. Choose throughput or latency"):
        quadring.compile(model, calibrate=samples, goal="speed")
