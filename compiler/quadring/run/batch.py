"""Streams input files through a bundle, and stores the results with a report."""

import json
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from quadring.bundle import Bundle
from quadring.errors import QuadringError
from quadring.quantize import HostInterface
from quadring.run.camera import CameraSettings, camera_lanes
from quadring.run.driver import whole_frame_queue
from quadring.run.harness import harness_program
from quadring.run.model import MachineModel
from quadring.run.model.camera import bridge_output
from quadring.run.pins import faults_in
from quadring.run.rtl import FrameResult, RtlError, RtlMachine
from quadring.run.sensor import SensorFrame, read_frame
from quadring.spec.camera import PixelFormat
from quadring.spec.machine import LANES, WORD_BYTES
from quadring.spec.oasm import SEQUENCER_STATUS
from quadring.spec.ram import ram_bytes
from quadring.spec.registers import REGISTERS

TARGETS = ("model", "rtl")
REPORT = "run.json"
REPORT_VERSION = 1

Status = Callable[[str], None]


def _output_names(inputs: Sequence[Path]) -> list[str]:
    """`<stem>.npz`; a stem that is taken gets the first free number."""
    stems = {path.stem.casefold() for path in inputs}
    used: set[str] = set()
    names = []
    for path in inputs:
        name, number = path.stem, 1
        while name.casefold() in used or (number > 1 and name.casefold() in stems):
            number += 1
            name = f"{path.stem}-{number}"
        used.add(name.casefold())
        names.append(f"{name}.npz")
    return names


def _layer_profiles(bundle: Bundle, rtl: RtlMachine, frames: int) -> list[dict[str, Any]]:
    """Cycles a frame from the hardware's counters. Layers that share a counter are left out."""
    layers = [layer for layer in bundle.report["layers"] if layer["tag"] is not None]
    keys = [(layer["die"], layer["tag"]) for layer in layers]
    profiles = []
    for layer, key in zip(layers, keys, strict=True):
        if keys.count(key) == 1:
            cycles, beats = (count / frames for count in rtl.profile(*key))
            profiles.append(
                {name: layer[name] for name in ("name", "die", "macs", "predicted_cycles")}
                | {"cycles": cycles, "beats": beats}
                | {"utilization": layer["macs"] / (cycles * LANES * LANES)}
            )
    return profiles


def _sensor_frames(
    bundle: Bundle, interface: HostInterface, inputs: Sequence[Path], format: PixelFormat
) -> list[SensorFrame]:
    lanes = camera_lanes(interface)
    whole_frame_queue(bundle)
    canvas = bundle.input.width, bundle.input.height
    return [read_frame(path, canvas, format, lanes) for path in inputs]


def _on_rtl(
    bundle: Bundle,
    frames: Iterable[bytes | SensorFrame],
    camera: CameraSettings | None,
    report: dict[str, Any],
    status: Status,
) -> Iterator[FrameResult]:
    program = harness_program(bundle.machine, lambda: status("Building the RTL (once)"))
    with RtlMachine(program) as rtl:
        status("Loading the dies")
        rtl.start(bundle, camera)
        patience = 10 * bundle.report["predicted_latency"] + 1_000_000
        count = 0
        for result in rtl.run(frames, patience, lambda cycle: status(f"Cycle {cycle:,}")):
            count += 1
            yield result
        dies = bundle.machine.dies
        if dropped := rtl.total("LINK_ERRORS", dies):
            raise RtlError(f"The link dropped {dropped} packets, so the results are not exact.")
        for die in range(dies):
            status_word = rtl.read(REGISTERS["SEQUENCER_STATUS"].address(die))
            if faults := faults_in(SEQUENCER_STATUS.unpack(status_word)["faults"]):
                report["sequencer_faults"].append({"die": die, "faults": [f.name for f in faults]})
        report["deadline_misses"] = rtl.total("DEADLINE_MISSES", dies)
        report["layers"] = _layer_profiles(bundle, rtl, count)


def _save_arrays(path: Path, arrays: dict[str, np.ndarray]) -> None:
    """As `np.savez`, which cannot take an output that is named like one of its arguments."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as entry:
                np.save(entry, array, allow_pickle=False)


def run_batch(
    bundle: Bundle,
    inputs: Sequence[Path],
    folder: Path,
    on: str = "model",
    status: Status = lambda text: None,
    on_frame: Callable[[], None] = lambda: None,
    camera: PixelFormat | None = None,
) -> dict[str, Any]:
    """Returns what it wrote to `run.json`. Nothing in `folder` changes unless every frame ran."""
    if on not in TARGETS:
        raise QuadringError(f"Cannot run on {on}. Choose {' or '.join(TARGETS)}.")
    if folder.exists() and not folder.is_dir():
        raise QuadringError(f"{folder} is a file, and results go into a folder. Choose another -o.")
    names = _output_names(inputs)
    for target in (folder / name for name in [*names, REPORT]):
        if target.is_dir():
            raise QuadringError(f"{target} is a folder, where a result goes. Choose another -o.")
    interface = HostInterface.from_files(bundle.host_files)
    # Every input is read first, so that a bad one is found before a long simulation.
    encoded: Iterable[np.ndarray]
    exposures: list[SensorFrame] = []
    if camera is None:
        encoded = [interface.encode(interface.read_input(path)) for path in inputs]
    else:
        exposures = _sensor_frames(bundle, interface, inputs, camera)
        encoded = (bridge_output(*frame)[..., : bundle.input.channels] for frame in exposures)
    frames = map(bundle.input.to_stream, encoded)

    report: dict[str, Any] = {
        "format_version": REPORT_VERSION,
        "on": on,
        "camera": None if camera is None else camera.name.lower(),
        "frames": [],
        "macs": bundle.report["macs"],
        "multipliers": bundle.machine.multipliers,
        "ram_bytes_per_die": ram_bytes(bundle.machine),
        "predicted_interval": bundle.report["predicted_interval"],
        "predicted_latency": bundle.report["predicted_latency"],
        "deadline_misses": 0,
        "sequencer_faults": [],
    }
    if on == "rtl":
        settings = exposures[0].settings if exposures else None
        results = _on_rtl(bundle, exposures or frames, settings, report, status)
    else:
        results = (FrameResult(data) for data in MachineModel(bundle).run(frames))

    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".run.", dir=folder) as scratch:
        for result, path, name in zip(results, inputs, names, strict=True):
            if len(result.data) != bundle.result_words * WORD_BYTES:
                raise QuadringError(f"The result for {path} has the wrong length.")
            _save_arrays(Path(scratch, name), interface.decode(bundle.split_results(result.data)))
            report["frames"].append(
                {
                    "input": path.name,
                    "output": name,
                    "status": "completed",
                    "start_cycle": result.start_cycle,
                    "end_cycle": result.end_cycle,
                }
            )
            on_frame()
        Path(scratch, REPORT).write_text(json.dumps(report, indent=1) + "\n")
        for name in [*names, REPORT]:
            Path(scratch, name).replace(folder / name)
    return report
