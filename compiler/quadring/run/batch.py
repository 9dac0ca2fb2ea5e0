"""Streams a batch of inputs through a bundle, on the machine model or on the RTL."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from quadring.bundle import Bundle
from quadring.errors import QuadringError
from quadring.profile import page, timeline
from quadring.quantize import HostInterface
from quadring.run.camera import CameraSettings
from quadring.run.driver import DEFAULT_PORT, patience_for
from quadring.run.folder import profile_checksums
from quadring.run.harness import harness_program, recording_program
from quadring.run.inputs import Batch
from quadring.run.measurements import (
    engine_profiles,
    external_bytes_per_frame,
    layer_profiles,
    measured_times,
)
from quadring.run.model import MachineModel
from quadring.run.model.camera import bridge_output
from quadring.run.pins import faults_in
from quadring.run.results import REPORT_VERSION, Frame, Run, describe_frame
from quadring.run.rtl import FrameResult, Refused, RtlError, RtlMachine
from quadring.run.sensor import SensorFrame
from quadring.run.tracing import Finding, RtlMismatch, trace
from quadring.spec.external import ExternalPort
from quadring.spec.frames import FaultCause
from quadring.spec.machine import WORD_BYTES
from quadring.spec.oasm import SEQUENCER_STATUS
from quadring.spec.ram import check_bytes, ram_bytes
from quadring.spec.registers import REGISTERS

TARGETS = ("model", "rtl")
TRACED_FRAMES = 20  # the timeline ends with this frame, so that memory does not grow with a run

Status = Callable[[str], None]


class Waves(NamedTuple):
    file: Path
    cycles: range


def _streamed(bundle: Bundle, frame: np.ndarray | SensorFrame) -> bytes:
    if isinstance(frame, SensorFrame):
        frame = bridge_output(*frame)[..., : bundle.input.channels]
    return bundle.input.to_stream(frame)


def _on_model(bundle: Bundle, batch: Batch) -> Iterator[FrameResult]:
    frames = (_streamed(bundle, frame) for frame in batch.frames())
    return (FrameResult(data) for data in MachineModel(bundle).run(frames))


def _for_rtl(
    bundle: Bundle, batch: Batch
) -> tuple[Iterator[bytes | SensorFrame], CameraSettings | None]:
    first = next(batch.frames())
    frames = (f if isinstance(f, SensorFrame) else _streamed(bundle, f) for f in batch.frames())
    return frames, first.settings if isinstance(first, SensorFrame) else None


def _traced(
    bundle: Bundle, batch: Batch, status: Status, link_errors: float, port: ExternalPort
) -> Finding:
    sent, camera = _for_rtl(bundle, batch)
    followed = bundle.with_camera() if camera else bundle
    streamed = (_streamed(followed, frame) for frame in batch.frames())
    return trace(bundle, sent, streamed, camera, status, link_errors, port)


def _on_rtl(
    bundle: Bundle,
    batch: Batch,
    report: dict[str, Any],
    files: dict[str, str],
    status: Status,
    waves: Waves | None,
    link_errors: float,
    port: ExternalPort,
) -> Iterator[FrameResult]:
    frames, camera = _for_rtl(bundle, batch)
    build = recording_program if waves else harness_program
    program = build(
        bundle.machine, lambda: status("Building the RTL (once)"), noisy=link_errors > 0
    )
    with (
        RtlMachine(program, link_errors=link_errors, port=port) as rtl,
        rtl.recording(*waves) if waves else nullcontext(),
    ):
        status("Loading the dies")
        try:
            rtl.start(bundle, camera)
        except Refused:
            if not link_errors:
                raise
            # The wires to the hub are too noisy to carry even the bundle.
            report["layers"], report["engines"] = [], []
            yield from (FrameResult(b"", aborted=FaultCause.LINK_DOWN.name) for _ in batch.names)
            return
        patience = patience_for(bundle, port)
        all_completed, trace = True, None
        results = rtl.run(frames, patience, lambda cycle: status(f"Cycle {cycle:,}"))
        for count, result in enumerate(results, 1):
            all_completed &= result.aborted is None
            if count == TRACED_FRAMES < len(batch.names):
                trace = rtl.trace()
            elif trace is not None:
                rtl.trace()  # lest the harness pile up the rest
            yield result
        dies = bundle.machine.dies
        rtl.finish(dies, patience)
        for die in range(dies):
            status_word = rtl.read(REGISTERS["SEQUENCER_STATUS"].address(die))
            if faults := faults_in(SEQUENCER_STATUS.unpack(status_word)["faults"]):
                report["sequencer_faults"].append({"die": die, "faults": [f.name for f in faults]})
        report["deadline_misses"] = rtl.total("DEADLINE_MISSES", dies)
        report["link_retries"] = rtl.link_retries(dies)
        # The counters hold an unknown part of an aborted frame's work.
        if bundle.machine.external_memory:
            report["external_port"] = asdict(port)
            report["external_bytes_per_frame"] = (
                external_bytes_per_frame(bundle, rtl, len(batch.names), patience)
                if all_completed
                else None
            )
        report["layers"] = layer_profiles(bundle, rtl, len(batch.names)) if all_completed else []
        report["engines"] = engine_profiles(bundle, rtl) if all_completed else []
        if all_completed:
            times = measured_times(bundle, rtl.trace() if trace is None else trace)
            queue = bundle.camera_queue if camera else None
            files[timeline.FILE] = timeline.timeline(
                bundle.dies, bundle.report["layers"], times, "rtl", queue
            )
            files[page.FILE] = page.profile_page(bundle.machine, bundle.report, report)


def _check_link_errors(chance: float, on: str, dies: int) -> None:
    if not 0 <= chance <= 1:
        raise QuadringError(f"--link-errors is a chance from 0 to 1, such as 1e-6, not {chance}.")
    if on != "rtl":
        raise QuadringError("--link-errors flips bits in the RTL. Add --on rtl.")
    if dies == 1:
        raise QuadringError("One die has no link for --link-errors. Compile with --dies 2 or 4.")


def _check_port(on: str, bundle: Bundle) -> None:
    options = "--memory-bandwidth and --memory-latency"
    if not bundle.machine.external_memory:
        raise QuadringError(
            f"{options} are for external memory, and this bundle uses none. "
            "Leave them out, or compile with --external-memory."
        )
    if on != "rtl":
        raise QuadringError(f"{options} set the speed of the RTL's memory. Add --on rtl.")


def run_batch(
    bundle: Bundle,
    interface: HostInterface,
    batch: Batch,
    on: str,
    check: bool,
    status: Status,
    on_frame: Callable[[Frame], None],
    keep_outputs: bool = True,
    waves: Waves | None = None,
    link_errors: float = 0.0,
    port: ExternalPort | None = None,
) -> Run:
    """`on_frame` gets each frame as it ends, with its outputs."""
    if on not in TARGETS:
        raise QuadringError(f"Cannot run on {on}. Choose {' or '.join(TARGETS)}.")
    if check and on != "rtl":
        raise QuadringError("--check compares the RTL with the machine model. Add --on rtl.")
    if waves and on != "rtl":
        raise QuadringError("--waves records the RTL. Add --on rtl.")
    if link_errors:
        _check_link_errors(link_errors, on, bundle.machine.dies)
    if port:
        _check_port(on, bundle)
    port = port or DEFAULT_PORT
    report: dict[str, Any] = {
        "format_version": REPORT_VERSION,
        "on": on,
        "camera": None if batch.camera is None else batch.camera.name.lower(),
        "checked": check,
        "frames": [],
        "macs": bundle.report["macs"],
        "multipliers": bundle.machine.multipliers,
        "ram_bytes_per_die": ram_bytes(bundle.machine),
        "ram_check_bytes_per_die": check_bytes(bundle.machine),
        "predicted_interval": bundle.report["predicted_interval"],
        "predicted_latency": bundle.report["predicted_latency"],
        "deadline_misses": 0,
        "sequencer_faults": [],
        "link_errors": link_errors,
        "link_retries": 0,
    }
    files: dict[str, str] = {}
    results = (
        _on_rtl(bundle, batch, report, files, status, waves, link_errors, port)
        if on == "rtl"
        else _on_model(bundle, batch)
    )
    expected = _on_model(bundle, batch) if check else None

    frames = []
    for result, name, entry in zip(results, batch.names, batch.entries, strict=True):
        origin = entry.origin if entry.path else name
        wanted = next(expected).data if expected else result.data
        outputs = {}
        if result.aborted is None:
            if result.data != wanted:
                headline = f"The RTL's result for {origin} differs from the machine model's."
                raise RtlMismatch(
                    headline,
                    Finding(()) if waves else _traced(bundle, batch, status, link_errors, port),
                )
            if len(result.data) != bundle.result_words * WORD_BYTES:
                raise RtlError(f"The result for {origin} has the wrong length.")
            outputs = interface.decode(bundle.split_results(result.data))
        frame = Frame(
            name=name,
            path=entry.path,
            position=entry.position,
            status="completed" if result.aborted is None else "aborted",
            cause=result.aborted,
            die=result.die,
            outputs=outputs,
            start_cycle=result.start_cycle,
            end_cycle=result.end_cycle,
        )
        on_frame(frame)
        frames.append(frame if keep_outputs else replace(frame, outputs={}))
    report["frames"] = [describe_frame(frame) for frame in frames]
    report["profile"] = profile_checksums(files)
    faults = (
        f"Die {e['die']} reports {', '.join(e['faults'])}." for e in report["sequencer_faults"]
    )
    warnings = [*batch.warnings, *faults]
    if check and not waves and any(frame.status == "aborted" for frame in frames):
        finding = _traced(bundle, batch, status, link_errors, port)
        where = f" around cycle {finding.cycles.start:,}" if finding.cycles else ""
        warnings.append("\n".join([f"The first aborted frame went wrong{where}.", *finding.lines]))
    return Run(frames=tuple(frames), warnings=tuple(warnings), report=report, profile=files)
