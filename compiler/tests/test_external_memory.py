"""Models that the SRAM cannot hold: what streams and spills, its loads, and the static check."""

import json
import random
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from back_end import assert_results, integer_graph, random_case, random_frames, with_uops

import quadring
from quadring.backend import streaming
from quadring.backend.build import build_bundle
from quadring.backend.fit import TooLargeError
from quadring.backend.streaming import StreamingPlanner
from quadring.bundle.check import UnsafeBundleError, check_bundle, run_one_pass
from quadring.bundle.storage import read_bundle, write_bundle
from quadring.cli.main import main
from quadring.compare.stored import WatchedMachine
from quadring.examples import Builder, streamed_network, yolo_like_network
from quadring.lower import lower
from quadring.partition import residency
from quadring.quantize.reference import run_graph
from quadring.run.harness import harness_program
from quadring.run.model import MachineModel
from quadring.run.rtl import RtlMachine
from quadring.schedule import passes
from quadring.spec.external import ExternalPort
from quadring.spec.kernels import decode_uop
from quadring.spec.machine import WORD_BYTES, Machine
from quadring.spec.oasm import Csr
from quadring.spec.registers import LoadTarget
from quadring.spec.uop import EXTERNAL_BODY, UOP, Opcode, Queue
from quadring.timing import (
    TimingError,
    await_issue,
    compile_to_oasm_calls,
    identity,
    load_external,
    loaded,
)

TINY = Machine(bank_depth=48, external_memory=True)


def check_on_model(graph, bundle, frames=2):
    inputs, expected = random_frames(graph, bundle, frames)
    assert_results(bundle, MachineModel(bundle).run(inputs), expected)


def moved_bytes(body):
    return body["words"] * body["planes"] * WORD_BYTES


def queue_of(bundle, die, queue):
    words = bundle.dies[die].entries(LoadTarget.UOP)
    uops = (decode_uop(words[at]) for at in bundle.dies[die].queues[queue])
    return [uop for uop in uops if uop["opcode"] != Opcode.JOIN]


@pytest.fixture(scope="module", autouse=True)
def short_search():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(streaming, "PRICES", streaming.PRICES[:1])
        patch.setattr(streaming, "PLANS_PER_SPLIT", 1)
        yield


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    return integer_graph(streamed_network(0), tmp_path_factory.mktemp("streamed"))


@pytest.fixture(scope="module")
def bundle(graph):
    return build_bundle(graph, TINY)


def test_weights_stream_and_large_tensors_spill(graph, bundle):
    check_on_model(graph, bundle, frames=6)
    report, layers = bundle.report["external_memory"], bundle.report["layers"]
    assert {"bands", "chunks"} <= {layer["loop_order"] for layer in layers}
    assert (
        layers[0]["output"] in report["spilled"] and layers[-2]["output"] not in report["spilled"]
    )
    moved = {
        queue: sum(moved_bytes(u["body"]) for die in range(4) for u in queue_of(bundle, die, queue))
        for queue in (Queue.FETCH, Queue.SPILL)
    }
    per_frame = report["bytes_per_frame"]
    assert moved[Queue.FETCH] == per_frame["fetched_constants"] + per_frame["fetched_tensors"]
    assert moved[Queue.SPILL] == per_frame["spilled_tensors"] > 0
    live = report["live_sram_bytes"]
    assert live["late_loads"] <= max(die["sram_bytes"] for die in bundle.report["dies"])
    assert live["late_loads"] < live["early_loads"]
    assert sum(layer["macs"] for layer in layers) == bundle.report["macs"]


@pytest.mark.parametrize("seed", range(300, 316))
def test_any_choice_of_what_is_fetched_is_right(seed, tmp_path, monkeypatch):
    (graph, banding), rng = random_case(seed, tmp_path), random.Random(seed)

    def evict(plan, _):
        reads = [(t, reader) for t in plan.made_at for reader in plan.readers[t]]
        plan.fetched = {
            (stored, reader)
            for stored, reader in reads
            if rng.random() < 0.6 and (reader in plan.layers or plan.sinks_can_fetch)
        }

    def staying(plan, _):
        return {layer for layer in plan.layers if rng.random() < 0.2}

    monkeypatch.setattr(residency._Residency, "evict_until", evict)
    monkeypatch.setattr(residency._Residency, "staying", staying)
    monkeypatch.setattr("quadring.partition.loops.CHUNK_SHARE", rng.choice([1e-4, 1e-2]))
    monkeypatch.setattr("quadring.partition.loops.HELD_INPUT_SHARE", rng.choice([0, 1]))
    monkeypatch.setattr("quadring.partition.loops.WHOLE_WEIGHTS_SHARE", 0)
    monkeypatch.setattr(streaming, "BAND_SHARES", (rng.choice([1e-3, 1e-2]),) * 3)
    machine = Machine(rng.choice([1, 2, 4, 4]), bank_depth=2048, uops=4096, external_memory=True)
    planner = StreamingPlanner(lower(graph, pack_input=True), machine, banding)
    monkeypatch.setattr("quadring.backend.build.planner_for", lambda *_: planner)
    monkeypatch.setattr(planner, "plan", planner.first_fit)
    check_on_model(graph, build_bundle(graph, machine), frames=3)


def test_attention_and_the_tail_stream_too(tmp_path):
    detector = integer_graph(yolo_like_network(0, (64, 64)), tmp_path)
    streamed = build_bundle(detector, replace(TINY, bank_depth=64))
    assert streamed.report["external_memory"]["spilled"]
    check_on_model(detector, streamed)


def test_a_model_that_fits_uses_no_external_memory(graph):
    roomy = Machine(bank_depth=2048)
    plain, with_port = (build_bundle(graph, replace(roomy, external_memory=x)) for x in (0, 1))
    assert (with_port.external_words, with_port.external_image) == (0, b"")
    assert [die.memories for die in with_port.dies] == [die.memories for die in plain.dies]


def test_a_model_that_does_not_fit_is_told_of_the_option(graph):
    with pytest.raises(TooLargeError, match="--external-memory"):
        build_bundle(graph, replace(TINY, external_memory=False))


def test_a_group_of_weights_that_no_die_can_hold_is_refused(tmp_path):
    net = Builder(np.random.default_rng(0), (1, 256, 2, 2))
    heavy = integer_graph(net.finish(net.conv(net.input, 32, 3), samples=1), tmp_path)
    with pytest.raises(TooLargeError, match=r"bytes of SRAM.*Try --machine bank_depth=\d+"):
        build_bundle(heavy, TINY)


def test_a_slower_port_is_planned_for(graph, bundle):
    slow = build_bundle(graph, TINY, port=ExternalPort(bytes_per_cycle=1, latency=400))
    moved = sum(slow.report["external_memory"]["bytes_per_frame"].values())
    assert slow.report["predicted_interval"] > moved / 4 > bundle.report["predicted_interval"]
    check_on_model(graph, slow)


def test_the_allocator_follows_the_placement_of_loads(graph, monkeypatch):
    """With room to spare, loads that start as early as they can hold more of it."""
    roomy = replace(TINY, bank_depth=256)
    monkeypatch.setattr(residency, "STAYING_SHARE", 0)

    def words():
        found = StreamingPlanner(lower(graph), roomy).first_fit(2).schedule
        return max(die.memory.words for die in found.dies)

    late, time_loads = words(), passes.time_loads

    def early(frame, die, _):
        return time_loads(frame, die, lambda _, timed: [load.soonest for load in timed.loads])

    monkeypatch.setattr(passes, "time_loads", early)
    assert words() > 1.1 * late


def on_rtl(graph, bundle, port=None, frames=4):
    """On a die with more SRAM than the bundle uses, whose harness other tests build too."""
    bundle = replace(bundle, machine=replace(TINY, bank_depth=1024))
    inputs, expected = random_frames(graph, bundle, frames)
    with RtlMachine(harness_program(bundle.machine), port=port or ExternalPort()) as rtl:
        rtl.start(bundle)
        results = list(rtl.run(inputs, 10**6))
        assert_results(bundle, (result.data for result in results), expected)
        return results[-1].end_cycle - results[-2].end_cycle, rtl.total("DEADLINE_MISSES", 4)


def test_the_rtl_keeps_the_plan(graph, bundle):
    interval, misses = on_rtl(graph, bundle)
    assert misses == 0
    assert interval == pytest.approx(bundle.report["predicted_interval"], rel=0.05)


@pytest.mark.parametrize("port", [ExternalPort(bytes_per_cycle=2), ExternalPort(latency=600)])
def test_a_slower_memory_gives_misses_and_the_same_bits(graph, bundle, port):
    interval, misses = on_rtl(graph, bundle, port, frames=2)
    assert misses > 0 and interval > bundle.report["predicted_interval"]


def test_the_program_releases_every_fetch(bundle):
    for die, image in enumerate(bundle.dies):
        sequencer, _ = run_one_pass(image)
        assert sequencer.counts[Csr.FETCH] == len(queue_of(bundle, die, Queue.FETCH)) > 0


def test_every_tensor_can_be_watched(graph, bundle):
    shape = (graph.input.height, graph.input.width, graph.input.channels)
    stored = np.random.default_rng(0).integers(-128, 128, shape)
    machine, expected = WatchedMachine(bundle), run_graph(graph, stored)
    machine.run(stored)
    watched = {tensor.name: tensor.codes for tensor in machine.tensors}
    for name in (layer.output.name for layer in graph.layers):
        np.testing.assert_array_equal(watched[name], expected[name])


def test_the_bundle_keeps_its_image(bundle, tmp_path):
    write_bundle(bundle, tmp_path / "b")
    write_bundle(bundle, tmp_path / "b")
    assert json.loads((tmp_path / "b/manifest.json").read_text())["format_version"] == 3
    stored = read_bundle(tmp_path / "b")
    assert replace(stored, report={}) == replace(bundle, report={})
    (tmp_path / "b/external.bin").write_bytes(bundle.external_image[:-1])
    with pytest.raises(quadring.QuadringError, match=r"external\.bin is missing or damaged"):
        read_bundle(tmp_path / "b")


def test_from_the_command_line(tmp_path, capsys):
    model, samples = streamed_network(0).write(tmp_path)
    small, out = ["--machine", "bank_depth=48"], str(tmp_path / "b")
    arguments = ["compile", str(model), "-o", out, "--calibrate", str(samples), *small]
    assert main([*arguments, "--memory-latency", "20"]) == 1
    assert "need --external-memory" in capsys.readouterr().err
    assert main([*arguments, "--method=minmax", "--external-memory", "--memory-latency=20"]) == 0
    assert "as early as possible would take" in capsys.readouterr().out
    report = quadring.load(out).report
    assert report["external_memory"]["port"] == {"bytes_per_cycle": 8, "latency": 20}
    inspect = ["inspect", str(model), "--json", *small, "--external-memory", "--memory-latency=20"]
    assert main(inspect) == 0
    assert json.loads(capsys.readouterr().out)["external_memory"] == report["external_memory"]


def changed(bundle, die, queue, is_victim, change):
    """One bundle for each of the queue's first few such UOPs, with that one changed."""
    words = bundle.dies[die].entries(LoadTarget.UOP)
    victims = [u for at in bundle.dies[die].queues[queue] if is_victim(u := UOP.unpack(words[at]))]
    assert victims
    for victim in victims[:3]:
        yield with_uops(bundle, die, lambda uop, v=victim: uop | change(uop) if uop == v else uop)


def is_move(uop):
    return uop["opcode"] == Opcode.EXTERNAL


def with_body(**changes):
    def change(uop):
        body = EXTERNAL_BODY.unpack(uop["body"])
        return {"body": EXTERNAL_BODY.pack(**body | {k: f(body[k]) for k, f in changes.items()})}

    return change


def test_the_check_wants_constants_before_the_prefetch(bundle):
    """The wait moves from the JOIN to the UOP after it, where it would come too late."""
    words = bundle.dies[1].entries(LoadTarget.UOP)
    uops = [UOP.unpack(words[at]) for at in bundle.dies[1].queues[Queue.COMPUTE]]
    join, uop = next(
        (join, uop)
        for join, uop in pairwise(uops)
        if join["opcode"] == Opcode.JOIN and not uop["wait0"]["enable"] | join["wait1"]["enable"]
    )

    def move(each):
        if each == join:
            return each | {"wait0": {}}
        return each | {"wait0": join["wait0"]} if each == uop else each

    with pytest.raises(UnsafeBundleError, match="may prefetch constants before they are fetched"):
        check_bundle(with_uops(bundle, 1, move))


@pytest.mark.parametrize("queue", [Queue.FETCH, Queue.SPILL])
def test_the_check_misses_no_wait(bundle, queue):
    """For each counter that the queue waits on within a frame, it no longer does."""
    words = bundle.dies[2].entries(LoadTarget.UOP)
    uops = [UOP.unpack(words[at]) for at in bundle.dies[2].queues[queue]]
    waits = [uop[name] for uop in uops for name in ("wait0", "wait1")]
    counters = {wait["counter"] for wait in waits if wait["enable"] and not wait["frames_back"]}
    assert counters
    for counter in counters:

        def without(uop, counter=counter):
            dropped = (name for name in ("wait0", "wait1") if uop[name]["counter"] == counter)
            return uop | {name: {} for name in dropped} if uop in uops else uop

        with pytest.raises(UnsafeBundleError, match=r"rows|words|constants"):
            check_bundle(with_uops(bundle, 2, without))


@pytest.mark.parametrize(
    ("queue", "change", "message"),
    [
        (Queue.SPILL, with_body(address=lambda _: 0), "leaves the constants alone"),
        (Queue.SPILL, with_body(address=lambda _: 1 << 27), "stays within the bundle's"),
        (Queue.SPILL, with_body(address=lambda address: address + 1), "rows"),
        (Queue.FETCH, with_body(base=lambda base: base + 1), "rows|words|constants|outside"),
        (Queue.FETCH, with_body(offset=lambda _: 1 << 17), "starts within a plane"),
    ],
)
def test_the_check_misses_no_wrong_address(bundle, queue, change, message):
    for broken in changed(bundle, 2, queue, is_move, change):
        with pytest.raises(UnsafeBundleError, match=message):
            check_bundle(broken)


def starts(morphism):
    events = compile_to_oasm_calls(morphism, return_events=True)[0]
    return [(event.epoch, event.cycle) for event in events if event.op.name == "FETCH"]


def test_a_load_starts_as_late_as_the_port_allows():
    assert starts(load_external(0, 8000) >> identity(5000) >> loaded(0)) == [(0, 3900)]
    slow = load_external(0, 8000, port=ExternalPort(2, 300), slack=50)
    assert starts(slow >> identity(5000) >> loaded(0)) == [(0, 650)]


def test_loads_queue_up_backwards_and_cross_epochs():
    written = load_external(0, 800) >> load_external(0, 8000, uops=2) >> identity(1000)
    uses = await_issue(0, 0) >> identity(1000) >> loaded(0) >> identity(150) >> loaded(0)
    assert starts(written >> uses) == [(0, 950), (1, 1050)]
    calls = compile_to_oasm_calls(written >> uses)[0]
    assert [call.args[1] for call in calls if call.function == "fetched"] == [2, 0]


@pytest.mark.parametrize(
    ("morphism", "message"),
    [
        (load_external(0, 8000) >> identity(1099) >> loaded(0), "arrives at cycle 1100, after"),
        (load_external(0, 16), "has no partner"),
        (loaded(0), "has no partner"),
        (
            load_external(0, 800)
            >> load_external(0, 800)
            >> identity(250)
            >> loaded(0)
            >> loaded(0),
            "A die has one port",
        ),
    ],
)
def test_a_load_that_cannot_be_on_time_is_refused(morphism, message):
    with pytest.raises(TimingError, match=message):
        compile_to_oasm_calls(morphism)
