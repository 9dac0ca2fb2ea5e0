"""Streams a batch of inputs through a bundle, on the machine model or on the RTL."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from quadring.bundle import Bundle
from quadring.errors import QuadringError
from quadring.profile import page, timeline
from quadring.quantize import HostInterface
from quadring.quantize.inputs import Input
from quadring.quantize.samples import Entries
from quadring.run.camera import camera_lanes
from quadring.run.driver import frame_timeout, whole_frame_queue
from quadring.run.harness import harness_program
from quadring.run.measurements import engine_profiles, layer_profiles, measured_times
from quadring.run.model import MachineModel
from quadring.run.model.camera import bridge_output
from quadring.run.pins import faults_in
from quadring.run.results import REPORT_VERSION, Frame, Run, describe_frame, distinct_names
from quadring.run.rtl import FrameResult, RtlError, RtlMachine
from quadring.run.sensor import SensorFrame, read_frame
from quadring.spec.camera import PixelFormat
from quadring.spec.machine import WORD_BYTES
from quadring.spec.oasm import SEQUENCER_STATUS
from quadring.spec.ram import ram_bytes
from quadring.spec.registers import REGISTERS

TARGETS = ("model", "rtl")

Status = Callable[[str], None]


class NotForCamera(QuadringError):
    """The bundle cannot take its input from the camera bridge."""

    @property
    def reason(self) -> str:
        """The message without its remedy."""
        return f"{str(self).partition('. ')[0]}."


@dataclass(frozen=True)
class Batch:
    """Every input is read first, so that a bad one is found before a long simulation."""

    names: list[str]
    paths: list[Path | None]
    frames: list[np.ndarray | SensorFrame]  # the integer graph's input, or what a sensor sends
    warnings: list[str]


def read_batch(
    bundle: Bundle,
    interface: HostInterface,
    inputs: Input | Iterable[Input],
    camera: PixelFormat | None,
) -> Batch:
    if camera is not None:
        try:
            lanes = camera_lanes(interface)
            whole_frame_queue(bundle)
        except QuadringError as error:
            raise NotForCamera(str(error)) from None

    def read(source: Input, origin: str) -> np.ndarray | SensorFrame:
        if camera is None:
            return interface.encode(interface.input.read(source, origin))
        return read_frame(source, (bundle.input.width, bundle.input.height), camera, lanes)

    entries = Entries(inputs, interface.input.shape)
    found = [
        (source if isinstance(source, Path) else None, frame)
        for source, frame in entries.read(read)
        if frame is not None
    ]
    if not found:
        where = ", ".join(map(str, entries.folders)) or "the list"
        advice = f"Give images, or .npy files.{entries.why_empty}"
        raise QuadringError(f"There is no input in {where}. {advice}")
    paths = [path for path, _ in found]
    stems = [path.stem if path else f"frame{index}" for index, path in enumerate(paths)]
    warnings = [f"Skipped {reason}" for reason in entries.skipped.values()]
    return Batch(distinct_names(stems), paths, [frame for _, frame in found], warnings)


def _streamed(bundle: Bundle, frame: np.ndarray | SensorFrame) -> bytes:
    if isinstance(frame, SensorFrame):
        frame = bridge_output(*frame)[..., : bundle.input.channels]
    return bundle.input.to_stream(frame)


def _on_model(bundle: Bundle, batch: Batch) -> Iterator[FrameResult]:
    frames = (_streamed(bundle, frame) for frame in batch.frames)
    return (FrameResult(data) for data in MachineModel(bundle).run(frames))


def _on_rtl(
    bundle: Bundle, batch: Batch, report: dict[str, Any], files: dict[str, str], status: Status
) -> Iterator[FrameResult]:
    first = batch.frames[0]
    camera = first.settings if isinstance(first, SensorFrame) else None
    frames = (f if isinstance(f, SensorFrame) else _streamed(bundle, f) for f in batch.frames)
    program = harness_program(bundle.machine, lambda: status("Building the RTL (once)"))
    with RtlMachine(program) as rtl:
        status("Loading the dies")
        rtl.start(bundle, camera)
        patience = frame_timeout(bundle) + 1_000_000
        all_completed = True
        for result in rtl.run(frames, patience, lambda cycle: status(f"Cycle {cycle:,}")):
            all_completed &= result.aborted is None
            yield result
        dies = bundle.machine.dies
        for die in range(dies):
            status_word = rtl.read(REGISTERS["SEQUENCER_STATUS"].address(die))
            if faults := faults_in(SEQUENCER_STATUS.unpack(status_word)["faults"]):
                report["sequencer_faults"].append({"die": die, "faults": [f.name for f in faults]})
        report["deadline_misses"] = rtl.total("DEADLINE_MISSES", dies)
        # The counters hold an unknown part of an aborted frame's work.
        report["layers"] = layer_profiles(bundle, rtl, len(batch.frames)) if all_completed else []
        report["engines"] = engine_profiles(bundle, rtl) if all_completed else []
        if all_completed:
            times, queue = measured_times(bundle, rtl), bundle.camera_queue if camera else None
            files[timeline.FILE] = timeline.timeline(
                bundle.dies, bundle.report["layers"], times, "rtl", queue
            )
            files[page.FILE] = page.profile_page(bundle.machine, bundle.report, report)


def run_batch(
    bundle: Bundle,
    interface: HostInterface,
    batch: Batch,
    on: str,
    check: bool,
    status: Status,
    on_frame: Callable[[], None],
) -> Run:
    if on not in TARGETS:
        raise QuadringError(f"Cannot run on {on}. Choose {' or '.join(TARGETS)}.")
    if check and on != "rtl":
        raise QuadringError("--check compares the RTL with the machine model. Add --on rtl.")
    first = batch.frames[0]
    report: dict[str, Any] = {
        "format_version": REPORT_VERSION,
        "on": on,
        "camera": first.settings.format.name.lower() if isinstance(first, SensorFrame) else None,
        "checked": check,
        "frames": [],
        "macs": bundle.report["macs"],
        "multipliers": bundle.machine.multipliers,
        "ram_bytes_per_die": ram_bytes(bundle.machine),
        "predicted_interval": bundle.report["predicted_interval"],
        "predicted_latency": bundle.report["predicted_latency"],
        "deadline_misses": 0,
        "sequencer_faults": [],
    }
    files: dict[str, str] = {}
    results = (
        _on_rtl(bundle, batch, report, files, status) if on == "rtl" else _on_model(bundle, batch)
    )
    expected = _on_model(bundle, batch) if check else None

    frames = []
    for result, name, path in zip(results, batch.names, batch.paths, strict=True):
        wanted = next(expected).data if expected else result.data
        outputs = {}
        if result.aborted is None:
            if len(result.data) != bundle.result_words * WORD_BYTES:
                raise RtlError(f"The result for {path or name} has the wrong length.")
            if result.data != wanted:
                raise RtlError(
                    f"The RTL's result for {path or name} differs from the machine model's. "
                    "Run the regression to find the module at fault."
                )
            outputs = interface.decode(bundle.split_results(result.data))
        frames.append(
            Frame(
                name=name,
                path=path,
                status="completed" if result.aborted is None else "aborted",
                cause=result.aborted,
                die=result.die,
                outputs=outputs,
                start_cycle=result.start_cycle,
                end_cycle=result.end_cycle,
            )
        )
        on_frame()
    report["frames"] = [describe_frame(frame) for frame in frames]
    faults = (
        f"Die {e['die']} reports {', '.join(e['faults'])}." for e in report["sequencer_faults"]
    )
    return Run(
        frames=tuple(frames), warnings=(*batch.warnings, *faults), report=report, profile=files
    )
