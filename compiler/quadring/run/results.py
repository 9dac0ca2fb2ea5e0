"""What a run gives, and its form on disk."""

import json
import tempfile
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from quadring.bundle.storage import MANIFEST
from quadring.errors import QuadringError
from quadring.files import check_writable
from quadring.profile import page, timeline
from quadring.quantize.inputs import AnyPath, Floats

REPORT = "run.json"
REPORT_VERSION = 1
PROFILE = (page.FILE, timeline.FILE)


@dataclass(frozen=True, kw_only=True, eq=False)
class Frame:
    """One input's result. It is exact, or the frame is aborted and has no outputs.

    Attributes:
        name: The input's stem, or `frame<index>` if it is no file. No two in a run are alike.
        path: The input's file, if it has one.
        status: "completed" or "aborted".
        cause: Why the dies aborted it, and None if they did not. docs/faults.md lists them.
        die: The die that noticed that fault, if one did.
        outputs: Float32 arrays under the ONNX output names and shapes.
        start_cycle: That of the first input beat, or of VSYNC. None on the machine model.
        end_cycle: That of the last result beat. None on the machine model.
    """

    name: str
    path: Path | None
    status: Literal["completed", "aborted"]
    cause: str | None
    die: int | None = None
    outputs: Mapping[str, Floats] = field(repr=False)
    start_cycle: int | None
    end_cycle: int | None


@dataclass(frozen=True, kw_only=True, eq=False)
class Run:
    """The results of `CompiledModel.run`.

    Attributes:
        frames: One for each input, in order.
        warnings: Files that were skipped, and faults that the sequencers reported.
        report: What `run.json` holds.
        profile: The text of `profile.html` and `timeline.json` by name, from the RTL.
    """

    frames: tuple[Frame, ...]
    warnings: tuple[str, ...]
    report: Mapping[str, Any] = field(repr=False)
    profile: Mapping[str, str] = field(repr=False, default_factory=dict)

    @property
    def aborted(self) -> tuple[Frame, ...]:
        """The frames that have no outputs."""
        return tuple(frame for frame in self.frames if frame.status == "aborted")

    def save(self, folder: AnyPath) -> None:
        """Writes `run.json`, the profile, and `<name>.npz` for each completed frame.

        An earlier run's profile and files for aborted frames go, lest they pass for this run's.
        """
        folder = Path(folder)
        check_results_folder(folder, [frame.name for frame in self.frames])
        folder.mkdir(parents=True, exist_ok=True)
        completed = {result_file(f.name): f.outputs for f in self.frames if f.status == "completed"}
        with tempfile.TemporaryDirectory(prefix=".run.", dir=folder) as scratch:
            for file, outputs in completed.items():
                _save_arrays(Path(scratch, file), outputs)
            Path(scratch, REPORT).write_text(json.dumps(self.report, indent=1) + "\n")
            for file, text in self.profile.items():
                Path(scratch, file).write_text(text, encoding="utf-8", errors="backslashreplace")
            for file in [*(result_file(frame.name) for frame in self.aborted), *PROFILE]:
                (folder / file).unlink(missing_ok=True)
            for file in [*completed, *self.profile, REPORT]:
                Path(scratch, file).replace(folder / file)


def result_file(name: str) -> str:
    return f"{name}.npz"


def describe_frame(frame: Frame) -> dict[str, Any]:
    """Its entry in `run.json`."""
    return {
        "input": frame.path.name if frame.path else frame.name,
        "output": result_file(frame.name) if frame.status == "completed" else None,
        "status": frame.status,
        "cause": frame.cause,
        "die": frame.die,
        "start_cycle": frame.start_cycle,
        "end_cycle": frame.end_cycle,
    }


def distinct_names(stems: Sequence[str]) -> list[str]:
    """A stem that is taken, in any case, gets the first free number."""
    given = {stem.casefold() for stem in stems}
    used: set[str] = set()
    names = []
    for stem in stems:
        name, number = stem, 1
        while name.casefold() in used or (number > 1 and name.casefold() in given):
            number += 1
            name = f"{stem}-{number}"
        used.add(name.casefold())
        names.append(name)
    return names


def check_results_folder(folder: Path, names: Sequence[str]) -> None:
    """Refuses a place where the results cannot be written."""
    if (folder / MANIFEST).exists() and (folder / timeline.FILE).exists():
        raise QuadringError(f"{folder} is a bundle, which results would damage. Choose another -o.")
    if folder.exists() and not folder.is_dir():
        raise QuadringError(f"{folder} is a file, and results go into a folder. Choose another -o.")
    for target in (folder / file for file in [*map(result_file, names), *PROFILE, REPORT]):
        if target.is_dir():
            raise QuadringError(f"{target} is a folder, where a result goes. Choose another -o.")
    check_writable(folder)


def _save_arrays(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    """As `np.savez`, which cannot take an output that is named like one of its arguments."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as entry:
                np.save(entry, array, allow_pickle=False)
