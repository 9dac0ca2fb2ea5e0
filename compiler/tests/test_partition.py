"""Subnets, on random graphs with branches, skips, attention and nested ONNX functions."""

from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np
import onnx
import pytest
from back_end import assert_results, integer_graph, random_frames
from front_end import onnxruntime_runner
from onnx import helper

import quadring
from quadring.backend.build import build_bundle
from quadring.examples import example_network, random_network, yolo_like_network
from quadring.lower import lower
from quadring.partition import LEVELS, Partition, partitions
from quadring.partition.fusion import working_words
from quadring.partition.placement import assign_dies
from quadring.partition.subnet import crossings
from quadring.run.model import MachineModel
from quadring.schedule import Banding
from quadring.spec.machine import Machine
from quadring.spec.uop import ARRAY_OPCODES

FINE = Banding(waves=8, least_pixels=1, least_cycles=1)


def outline(model, start, stop):
    """Moves a run of the graph's nodes into a function, and calls that in their place."""
    nodes = list(model.graph.node)
    body = nodes[start:stop]
    made = [name for node in body for name in node.output]
    used = {name for node in nodes[stop:] for name in node.input}
    used |= {output.name for output in model.graph.output}
    inputs = list(dict.fromkeys(n for node in body for n in node.input if n and n not in made))
    outputs = [name for name in made if name in used] or made[-1:]
    if not model.functions:
        model.opset_import.append(helper.make_opsetid("local", 1))
    name = f"function{len(model.functions)}"
    model.functions.append(
        helper.make_function("local", name, inputs, outputs, body, model.opset_import)
    )
    call = helper.make_node(name, inputs, outputs, f"call_{name}", domain="local")
    model.graph.ClearField("node")
    model.graph.node.extend([*nodes[:start], call, *nodes[stop:]])
    model.graph.ClearField("value_info")


def nested_network(seed):
    """Each function takes in the call of the one before."""
    rng = np.random.default_rng(seed)
    network = yolo_like_network(seed) if seed % 6 == 0 else random_network(rng, attention=True)
    model = onnx.ModelProto.FromString(network.model.SerializeToString())
    call = int(rng.integers(len(model.graph.node)))
    for _ in range(3):
        start = max(call - int(rng.integers(4)), 0)
        outline(model, start, call + 1 + int(rng.integers(12)))
        call = start
    return network, replace(network, model=model)


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    return integer_graph(yolo_like_network(0, (64, 64)), tmp_path_factory.mktemp("detector"))


@pytest.mark.parametrize("seed", range(12))
def test_every_level_is_a_partition_a_dag_and_right(seed, tmp_path):
    flat, nested = nested_network(seed)
    graph, flat_graph = (integer_graph(each, tmp_path) for each in (nested, flat))
    sample = flat.samples[:1]
    for name, value in onnxruntime_runner(flat.model)(sample).items():
        np.testing.assert_allclose(onnxruntime_runner(nested.model)(sample)[name], value, atol=1e-4)
    network = lower(graph)

    for level in LEVELS:
        subnets = next(partitions(network, Machine(), level)).subnets
        members = [id(operation) for subnet in subnets for operation in subnet.operations]
        assert sorted(members) == sorted(map(id, network.operations))
        assert all(source < reader for _, source, reader in crossings(subnets))
        for subnet in subnets:
            kernels = {op.layer for op in subnet.operations if op.is_kernel}
            assert not kernels or {op.layer for op in subnet.operations} == {kernels.pop()}

        bundle = build_bundle(graph, Machine(), FINE, level=level)
        inputs, expected = random_frames(flat_graph, bundle, 2)
        assert_results(bundle, MachineModel(bundle, seed).run(inputs), expected)


@pytest.mark.parametrize("level", LEVELS)
def test_each_node_of_a_file_with_functions_has_one_subnet(level, tmp_path):
    network = nested_network(6)[1]
    model, samples = network.write(tmp_path)
    report = quadring.compile(model, calibrate=samples, method="minmax", level=level).report
    assert len(report["nodes"]) == len(network.model.graph.node)
    assert all(report["subnets"][node["subnet"]]["die"] == node["die"] for node in report["nodes"])
    assert [row["level"] for row in report["levels"]] == list(LEVELS)
    assert report["levels"][level]["subnets"] == len(report["subnets"])
    assert report["levels"][level]["predicted_interval"] == report["predicted_interval"]


def test_level_0_has_one_anchor_a_subnet_and_keeps_every_tensor(detector):
    for subnet in next(partitions(lower(detector), Machine(), 0)).subnets:
        assert sum(op.opcode in ARRAY_OPCODES for op in subnet.operations) <= 1
    tensors = build_bundle(detector, Machine(), level=0).report["tensors"]
    rings = sorted((r["die"], r["address"], r["bytes"] // 16) for t in tensors for r in t["rings"])
    assert all(a[0] != b[0] or a[1] + a[2] <= b[1] for a, b in pairwise(rings))
    outputs = {layer.output.name: layer.output.height for layer in detector.layers}
    assert all(r["rows"] >= outputs.get(t["name"], 0) for t in tensors for r in t["rings"])


def test_higher_levels_cross_fewer_bytes_and_answer_sooner(detector):
    candidates = [next(partitions(lower(detector), Machine(), level)) for level in LEVELS]
    assert candidates[1].boundary_bytes < candidates[0].boundary_bytes / 2
    reports = [build_bundle(detector, Machine(), Banding(), level=n).report for n in (0, 2)]
    assert reports[1]["predicted_latency"] < reports[0]["predicted_latency"]


@pytest.mark.parametrize("seed", range(8))
def test_level_2_is_never_slower_than_the_others(seed, tmp_path):
    graph = integer_graph(random_network(np.random.default_rng(seed)), tmp_path)
    report = build_bundle(graph, Machine(), compare_levels=True).report
    assert report["level"] == 2
    assert report["predicted_interval"] == min(r["predicted_interval"] for r in report["levels"])


def test_sram_capacity_limits_fusion(detector):
    roomy, tight = (
        next(partitions(lower(detector), Machine(dies=1, bank_depth=depth), 1)).subnets
        for depth in (8000, 200)
    )
    assert len(roomy) == len({subnet.region for subnet in roomy}) < len(tight)
    anchors = (sum(op.opcode in ARRAY_OPCODES for op in s.operations) for s in tight)
    assert all(n <= 1 or working_words(s) <= 1600 for s, n in zip(tight, anchors, strict=True))


def test_each_pass_leaves_a_dump(detector):
    dumps = {}
    build_bundle(detector, Machine(), dump=lambda name, describe: dumps.update({name: describe()}))
    names = ["calls", "anchors", "fusion", "serialisation", "sync-joints", "coalescing"]
    assert list(dumps) == [*names, "allocation"]
    assert "past a call" in dumps["calls"]
    assert "grant" in dumps["sync-joints"] and "after" not in dumps["serialisation"]
    assert dumps["coalescing"].count("#") < dumps["sync-joints"].count("#")
    assert "raises c0:" in dumps["allocation"]


def test_placement_is_the_best_of_all_cuts(tmp_path):
    network = lower(integer_graph(example_network(0, size=32), tmp_path))
    cycles = [subnet.cycles for subnet in next(partitions(network, Machine(), 0)).subnets]
    best = min(
        max(sum(cycles[start:stop]) for start, stop in pairwise((0, *cuts, len(cycles))))
        for cuts in combinations(range(1, len(cycles)), 3)
    )
    placement = assign_dies(cycles, [0] * len(cycles), 4, constant_words=1)
    assert placement == sorted(placement) and set(placement) == {0, 1, 2, 3}
    assert np.bincount(placement, cycles).max() == best
    assert assign_dies([1, 1, 1, 9], [5, 5, 5, 1], 2, constant_words=10) == [0, 0, 1, 1]


def test_a_partition_still_takes_a_die_for_each_subnet(tmp_path):
    network = lower(integer_graph(example_network(0), tmp_path))
    subnets = next(partitions(network, Machine(), 1)).subnets
    dies = [index * 2 // len(subnets) for index in range(len(subnets))]
    partition = Partition(1, subnets, dies, True)
    assert (partition.dies, partition.streams) == (dies, True)
    assert replace(partition, level=2).dies == dies
