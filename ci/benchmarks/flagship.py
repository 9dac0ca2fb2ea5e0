"""YOLO26n from compile to RTL, through the same commands that users run."""

import json
import resource
from collections import Counter
from pathlib import Path
from typing import Any

from benchmarks.kept import kept
from benchmarks.model_files import FLAGSHIP, calibration_folder, find_model, photographs
from benchmarks.rows import FOLDER, Cost, Row, timed
from benchmarks.streaming import FRAMES, MIB, interval_of, latency_of, utilisation_of
from quadring.bundle import read_bundle
from quadring.errors import QuadringError
from quadring.quantize import HostInterface
from quadring.run.harness import harness_program
from quadring.run.rtl import RtlMachine
from quadring.spec.machine import Machine

LINK_ERRORS = "1e-6"
BUNDLE = FOLDER / "bundle"


def _run(name: str, images: list[Path], on: str, *more: str) -> tuple[dict[str, Any], Cost]:
    cost = timed("quadring", "run", BUNDLE, *images, "-o", FOLDER / name, "--on", on, *more)
    return json.loads((FOLDER / name / "run.json").read_text()), cost


def _exact_frames(name: str, report: dict[str, Any]) -> int:
    return sum(
        (FOLDER / name / frame["output"]).read_bytes()
        == (FOLDER / "model" / frame["output"]).read_bytes()
        for frame in report["frames"]
        if frame["output"]
    )


def _noisy_rows(images: list[Path], clean_interval: float) -> list[Row]:
    report, _ = _run("noisy", images, "rtl", "--link-errors", LINK_ERRORS)
    method = f"{FRAMES} frames with --link-errors {LINK_ERRORS}"
    exact, growth = _exact_frames("noisy", report), 100 * (interval_of(report) / clean_interval - 1)
    return [
        Row("Exact frames on noisy links", exact, "", method, at_least=FRAMES),
        Row("Growth of the interval on noisy links", growth, "%", method, at_most=3),
        Row("Retries on noisy links", report["link_retries"], "", method),
    ]


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _bare_loop_seconds(image: Path, cycles: int) -> float:
    """The simulator's own CPU time to load the dies and clock one frame through them."""
    bundle = read_bundle(BUNDLE)
    interface = HostInterface.from_files(bundle.host_files)
    frame = bundle.input.to_stream(interface.encode(interface.read_input(image)))
    program, before = harness_program(bundle.machine), _children_seconds()
    with RtlMachine(program) as rtl:
        rtl.start(bundle)
        if rtl.spin(frame, cycles) != bundle.result_words:
            raise QuadringError("The bare clock loop did not finish its frame.")
    return _children_seconds() - before


def _gated_rows(report: dict[str, Any]) -> list[Row]:
    gated: Counter[str] = Counter()
    total: Counter[str] = Counter()
    for engine in report["engines"]:
        gated[engine["engine"]] += engine["gated_cycles"]
        total[engine["engine"]] += sum(engine["cycles"].values())
    method = "over the dies that use it, and from the ring's start"
    return [
        Row(f"Clock stopped: {name}", 100 * gated[name] / total[name], "%", method)
        for name in +gated
    ]


def _measure() -> list[Row]:
    images, model, calibration = photographs()[:FRAMES], find_model(FLAGSHIP), calibration_folder()
    compiling = timed("quadring", "compile", model, "-o", BUNDLE, "--calibrate", calibration)
    _, on_model = _run("model", images, "model")
    harness_program(Machine())
    stream, on_rtl = _run("stream", images, "rtl")
    report, alone = _run("lone", images[:1], "rtl")

    frames = stream["frames"]
    ends = [frame["end_cycle"] for frame in frames]
    interval, latency = interval_of(stream), latency_of(report)
    training = 2000  # more than the cycles between the load and the first beat
    bare = _bare_loop_seconds(images[0], latency + training)
    exact = _exact_frames("stream", stream)
    overlap = max(
        sum(other["start_cycle"] <= frame["start_cycle"] < other["end_cycle"] for other in frames)
        for frame in frames
    )
    utilisation = utilisation_of(stream)
    fullest = max(die["sram_bytes"] for die in read_bundle(BUNDLE).report["dies"])
    streamed, command = f"{FRAMES} frames on the RTL", "the whole command's CPU time"
    return [
        Row("Utilisation", utilisation, "%", "MACs / (interval × multipliers)", at_least=94),
        Row("Interval", interval, "cycles", f"{streamed}, from the third"),
        Row("Predicted interval", stream["predicted_interval"], "cycles", "the compiler's"),
        Row("Latency", latency, "cycles", "a lone frame on the RTL", at_most=5_200_000),
        Row("Predicted latency", stream["predicted_latency"], "cycles", "the compiler's"),
        Row("RAM a die", stream["ram_bytes_per_die"] / MIB, "MiB", "data bits", at_most=3.05),
        Row("Check bits a die", stream["ram_check_bytes_per_die"] / MIB, "MiB", "beside those"),
        Row("SRAM used", fullest / MIB, "MiB", "of the fullest die's tensor SRAM"),
        Row("Frames equal to the machine model's", exact, "", streamed, at_least=FRAMES),
        Row("A lone frame on the RTL", alone.seconds, "s", "wall time, with the harness built"),
        Row("Most frames in flight", overlap, "", streamed),
        Row("Deadline misses", stream["deadline_misses"], "", streamed, at_most=0),
        Row("Compile time", compiling.cpu_seconds, "s", command),
        Row("Compile memory", compiling.peak_mib, "MiB", "its peak resident size"),
        Row("Machine model", on_model.cpu_seconds / FRAMES, "s a frame", command),
        Row("RTL simulation", ends[-1] / on_rtl.seconds, "cycles/s", f"wall time, {streamed}"),
        Row(
            "`quadring run` against a bare C++ loop",
            bare / alone.cpu_seconds,
            "",
            f"a lone frame: the loop's CPU time over {command}",
            at_least=0.8,
        ),
        *_gated_rows(stream),
        *_noisy_rows(images, interval),
    ]


def rows() -> list[Row]:
    return kept("flagship", FLAGSHIP, _measure, files=[find_model(FLAGSHIP)])
