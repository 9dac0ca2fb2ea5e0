"""The full-size RTL, in the C++ harness, against the integer graph and the machine model."""

import json
from dataclasses import replace

import numpy as np
import pytest
from back_end import assert_results, integer_graph, random_case, random_frames
from PIL import Image

import quadring
from quadring.backend.build import build_bundle
from quadring.cli.main import main
from quadring.examples import example_network, yolo_like_network
from quadring.lower.layers import LayerOperation
from quadring.lower.operation import Cycles
from quadring.partition import GOALS, LEVELS
from quadring.run.driver import frame_timeout
from quadring.run.harness import harness_program, probed_program
from quadring.run.rtl import RtlError, RtlMachine
from quadring.spec.machine import Machine
from quadring.spec.ram_access import Ram
from quadring.spec.registers import REGISTERS, LoadTarget
from quadring.spec.uop import Queue
from quadring.timing import Sequences, pin, pulse, ttl_init

COUNTS = ("cycles", "sram_accesses", "gated_cycles")


@pytest.fixture(scope="module")
def program():
    return harness_program(Machine())


def run_exactly(program, graph, bundle, frames, seed=1):
    """The deadlines missed, once the results have equalled the integer graph's."""
    inputs, expected = random_frames(graph, bundle, frames)
    with RtlMachine(program, seed) as rtl:
        rtl.start(bundle)
        assert_results(bundle, (result.data for result in rtl.run(inputs, 10**6)), expected)
        assert rtl.total("LINK_ERRORS", 4) == 0
        return rtl.total("DEADLINE_MISSES", 4)


@pytest.mark.parametrize("seed", range(100, 120))
def test_random_network(program, seed, tmp_path):
    graph, banding = random_case(seed, tmp_path)
    for goal in GOALS:
        bundle, frames = build_bundle(graph, Machine(), banding, goal=goal), 3 if seed % 8 else 18
        assert run_exactly(program, graph, bundle, frames, seed) == 0


def runs_alike(machine, folder, *ways):
    """Each way is a harness and a number of threads. Their frames and traces must be the same."""
    graph = integer_graph(yolo_like_network(0), folder)
    bundle = build_bundle(graph, machine)
    inputs, expected = random_frames(graph, bundle, 3)
    runs = []
    for built, threads in ways:
        with RtlMachine(built, threads=threads) as rtl:
            rtl.start(bundle)
            runs.append((list(rtl.run(inputs, 10**6)), rtl.trace().tolist()))
    assert_results(bundle, (result.data for result in runs[0][0]), expected)
    assert runs == len(ways) * runs[:1]


def test_no_cycle_or_bit_depends_on_the_threads(program, tmp_path):
    runs_alike(Machine(), tmp_path, *((program, threads) for threads in (1, 2, 3, 4)))


def test_dies_as_models_of_their_own_equal_the_ring_as_one(tmp_path):
    machine = Machine(2, bank_depth=2000)
    runs_alike(machine, tmp_path, (harness_program(machine), 2), (probed_program(machine), 1))


def test_the_host_reads_back_what_it_loaded(program, tmp_path):
    bundle = build_bundle(integer_graph(example_network(0, size=8), tmp_path), Machine())
    with RtlMachine(program) as rtl:
        rtl.start(bundle)
        with pytest.raises(RtlError, match="refused"):
            rtl.read_back(3, Ram.SRAM, 0, 1)
        rtl.write(REGISTERS["CONTROL"].address(3), 0)
        for target in LoadTarget.SRAM, LoadTarget.UOP, LoadTarget.OASM:
            image = bundle.dies[3].memories[target]
            assert rtl.read_back(3, Ram(target), 0, len(image) // 4) == image


def test_a_long_pin_sequence_does_not_time_the_frame_out(program, tmp_path):
    graph = integer_graph(example_network(0, size=8), tmp_path)
    exposure = Sequences(before=ttl_init(pin(0, 0)) >> pulse(pin(0, 0), 160_000))
    assert frame_timeout(build_bundle(graph, Machine())) < 160_000
    run_exactly(program, graph, build_bundle(graph, Machine(), sequences=exposure), frames=1)


@pytest.mark.parametrize("level", LEVELS)
def test_detector_at_each_level(program, level, tmp_path):
    network = yolo_like_network(level, (64, 96), classes=20, keep=50, key_width=32)
    graph = integer_graph(network, tmp_path)
    assert run_exactly(program, graph, build_bundle(graph, Machine(), level=level), frames=3) == 0


@pytest.mark.parametrize(("factor", "misses"), [(0.1, True), (3, False)])
def test_wrong_costs_change_only_the_timing(program, tmp_path, monkeypatch, factor, misses):
    graph, honest = integer_graph(example_network(0, size=64), tmp_path), LayerOperation.cycles
    monkeypatch.setattr(
        LayerOperation,
        "cycles",
        lambda self, rows: Cycles(*(1 + int(factor * each) for each in honest(self, rows))),
    )
    # Only a long run of UOPs that wait for no other queue has deadlines, and -O0 makes those.
    bundle = build_bundle(graph, Machine(), level=0)
    assert bool(run_exactly(program, graph, bundle, frames=3)) == misses


def test_wrong_machine_and_stuck_bundle_are_reported(program, tmp_path):
    graph, _ = random_case(0, tmp_path)
    bundle = build_bundle(graph, Machine())
    first = bundle.dies[0]
    held = replace(first, memories=first.memories | {LoadTarget.OASM: b"\0\0\xe0\0"})
    with RtlMachine(program) as rtl:
        with pytest.raises(RtlError, match="SRAM of another size"):
            rtl.start(replace(bundle, machine=Machine(bank_depth=100)))
        rtl.start(replace(bundle, dies=(held, *bundle.dies[1:])))
        with pytest.raises(RtlError, match="no result in 50,000 cycles"):
            list(rtl.run(random_frames(graph, bundle, 1)[0], 50_000))
        while not (result := rtl.advance(20_000).result):
            pass
        assert (result.aborted, result.die) == ("TIMEOUT", None)


@pytest.mark.parametrize(
    ("camera", "goal"), [(False, GOALS[0]), (True, GOALS[0]), (True, GOALS[1])]
)
def test_run_reports_an_aborted_frame_and_keeps_the_others(
    tmp_path, monkeypatch, capsys, camera, goal
):
    model, samples = example_network(0, size=16).write(tmp_path)
    pixels = np.random.default_rng(0).integers(0, 256, (7, 16, 16, 3), np.uint8)
    images = [tmp_path / f"{index}.png" for index in range(len(pixels))]
    for image, picture in zip(images, pixels, strict=True):
        Image.fromarray(picture).save(image)
    bundle, options = str(tmp_path / "bundle"), ["--camera"] * camera
    assert (
        main(["compile", str(model), "-o", bundle, "--calibrate", str(samples), "--goal", goal])
        == 0
    )
    run = ["run", bundle, *map(str, images), *options, "-o"]
    assert main([*run, str(tmp_path / "model")]) == 0

    advance, starts = RtlMachine.advance, []

    def stop_a_die_in_the_third_frame(rtl, cycles):
        progress = advance(rtl, 200)
        starts.extend(progress.starts)
        if progress.starts and len(starts) == 3:
            for run_bit in 0, 1:
                rtl.write(REGISTERS["CONTROL"].address(2), run_bit)
        return progress

    monkeypatch.setattr(RtlMachine, "advance", stop_a_die_in_the_third_frame)
    monkeypatch.setattr("quadring.run.rtl.SLICE_CYCLES", 200)
    assert main([*run, str(tmp_path / "rtl"), "--on", "rtl"]) != 0
    assert "2.png was aborted: STOPPED on die 2" in capsys.readouterr().err
    frames = json.loads((tmp_path / "rtl/run.json").read_text())["frames"]
    assert (frames[2]["status"], frames[2]["cause"], frames[2]["die"]) == ("aborted", "STOPPED", 2)
    assert [frame["status"] for frame in frames[3:]] == ["completed"] * 4
    for image, frame in zip(images, frames, strict=True):
        actual, expected = (tmp_path / on / f"{image.stem}.npz" for on in ("rtl", "model"))
        if frame["status"] == "completed":
            assert actual.read_bytes() == expected.read_bytes()
        else:
            assert not actual.exists()


@pytest.mark.parametrize("goal", GOALS)
def test_profile_and_timeline(tmp_path, goal):
    model, samples = example_network(0, size=32).write(tmp_path)
    compiled = quadring.compile(model, tmp_path / "bundle", calibrate=samples, goal=goal)
    run = compiled.run(np.load(samples)[:2], tmp_path / "out", on="rtl")

    def slices(folder):
        events = json.loads((tmp_path / folder / "timeline.json").read_text())["traceEvents"]
        return [each for each in events if each["ph"] == "X" and each["args"]["frame"] < 2]

    predicted, measured = slices("bundle"), slices("out")
    assert [(each["tid"], each["name"], each["args"]) for each in predicted] == [
        (each["tid"], each["name"], each["args"]) for each in measured
    ]
    # The trace pins, the engines' counters and the layers' counters are three separate circuits.
    for engine in run.report["engines"]:
        track = 10 * (engine["die"] + 1) + Queue[engine["engine"].upper()]
        traced = sum(each["dur"] for each in measured if each["tid"] == track)
        if engine["engine"] != "input":  # which has been issued the next frame's band
            assert traced == engine["busy_cycles"]
    page = (tmp_path / "out/profile.html").read_text()
    for name in {part["name"] for part in run.report["layers"]}:
        parts = [part for part in run.report["layers"] if part["name"] == name]
        layer = {key: sum(part[key] for part in parts) for key in COUNTS}
        traced = sum(each["dur"] for each in measured if each["name"] == name)
        assert traced == 2 * layer["cycles"] > 0
        assert layer["sram_accesses"] > 0
        for count in COUNTS:
            assert f">{layer[count]:,.0f}<" in page
    for engine in run.report["engines"]:
        idle = sum(engine["cycles"].values()) - engine["busy_cycles"]
        # The count runs on while the others are read.
        assert engine["gated_cycles"] < idle + 1000
        assert (engine["gated_cycles"] > 0) == (engine["engine"] != "grant")

    compiled.run(np.load(samples)[:2], tmp_path / "out")
    assert not (tmp_path / "out/profile.html").exists()
    with pytest.raises(quadring.QuadringError, match="is a bundle"):
        compiled.run(np.load(samples)[:1], tmp_path / "bundle")


def run_both_ways(data, folder, model, options, frames):
    """The RTL's report, once its results have equalled the model's."""
    photographs = sorted((data / "coco/images").iterdir())[:frames]
    commands = [["compile", data / "models" / model, "-o", folder / "bundle", *options]]
    for on in ("model", "rtl"):
        commands.append(["run", folder / "bundle", *photographs, "-o", folder / on, "--on", on])
    assert [main(list(map(str, command))) for command in commands] == [0, 0, 0]
    for photograph in photographs:
        expected, actual = (
            np.load(folder / on / f"{photograph.stem}.npz") for on in ("model", "rtl")
        )
        assert list(actual) == list(expected) != []
        for name in expected:
            np.testing.assert_array_equal(actual[name], expected[name])
    report = json.loads((folder / "rtl/run.json").read_text())
    assert {layer["die"] for layer in report["layers"] if layer["beats"]} == {0, 1, 2, 3}
    assert report["deadline_misses"] == 0
    return report


@pytest.mark.parametrize("goal", GOALS)
@pytest.mark.parametrize(
    ("model", "options"), [("mlperf_resnet8_qdq.onnx", ["--std", "1"]), ("mlperf_vww_qdq.onnx", [])]
)
def test_quantised_classifier(data, tmp_path, model, options, goal):
    report = run_both_ways(data, tmp_path, model, [*options, "--goal", goal], frames=6)
    ends = [frame["end_cycle"] for frame in report["frames"]]
    latency = ends[0] - report["frames"][0]["start_cycle"]
    assert report["predicted_latency"] == pytest.approx(latency, rel=0.05)
    assert report["predicted_interval"] == pytest.approx(np.diff(ends[2:]).mean(), rel=0.05)


def test_yolo26n_frame(data, tmp_path, monkeypatch):
    # Other tests have the other cores, so a second thread would only wait.
    monkeypatch.setattr("os.sched_getaffinity", lambda _: {0})
    # `auto` would pick this method, after judging all of them.
    options = ["--calibrate", data / "coco/calibration", "--no-host-ops", "--method", "balanced"]
    report = run_both_ways(data, tmp_path, "yolo26n_512.onnx", options, frames=1)
    busy = {layer["name"]: layer["utilization"] for layer in report["layers"]}
    assert min(busy["/model.3/conv/Conv"], busy["/model.5/conv/Conv"]) >= 0.9
    (frame,) = report["frames"]
    latency = frame["end_cycle"] - frame["start_cycle"]
    assert report["predicted_latency"] == pytest.approx(latency, rel=0.05)
