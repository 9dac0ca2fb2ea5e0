"""What a run gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from quadring.errors import QuadringError
from quadring.quantize.inputs import AnyPath, Floats
from quadring.quantize.samples import Entry
from quadring.run.folder import ResultsFolder, check_results_folder, result_file

REPORT_VERSION = 1


@dataclass(frozen=True, kw_only=True, eq=False)
class Frame:
    """One input's result. It is exact, or the frame is aborted and has no outputs.

    Attributes:
        name: The input's stem, `<stem>_0000` and so on for a file that stacks inputs, or
            `frame<index>` if it is no file. No two in a run are alike.
        path: The input's file, if it has one.
        position: Its place in that file, if the file is a stack.
        status: "completed" or "aborted".
        cause: Why the dies aborted it, and None if they did not. docs/faults.md lists them.
        die: The die that noticed that fault, if one did.
        outputs: Float32 arrays under the ONNX output names and shapes, if the run keeps them.
        start_cycle: That of the first input beat, or of VSYNC. None on the machine model.
        end_cycle: That of the last result beat. None on the machine model.
    """

    name: str
    path: Path | None
    position: int | None = None
    status: Literal["completed", "aborted"]
    cause: str | None
    die: int | None = None
    outputs: Mapping[str, Floats] = field(repr=False)
    start_cycle: int | None
    end_cycle: int | None

    @property
    def origin(self) -> str:
        """The input, as messages name it."""
        return f"{self.path or self.name}" + ("" if self.position is None else f"[{self.position}]")


@dataclass(frozen=True, kw_only=True, eq=False)
class Run:
    """The results of `CompiledModel.run`.

    Attributes:
        frames: One for each input, in order.
        warnings: Skipped files, inputs that saturate, and faults that the sequencers reported.
        report: What `run.json` holds.
        profile: The text of `profile.html` and `timeline.json` by name, from the RTL.
    """

    frames: tuple[Frame, ...]
    warnings: tuple[str, ...]
    report: Mapping[str, Any] = field(repr=False)
    profile: Mapping[str, str] = field(repr=False, default_factory=dict)

    @property
    def aborted(self) -> tuple[Frame, ...]:
        """The frames that the dies gave up."""
        return tuple(frame for frame in self.frames if frame.status == "aborted")

    def save(self, folder: AnyPath) -> None:
        """Writes `run.json`, the profile, and `<name>.npz` for each completed frame.

        It replaces what an earlier run wrote, and nothing else.
        """
        if any(frame.status == "completed" and not frame.outputs for frame in self.frames):
            raise QuadringError("This run did not keep its outputs. Run it with keep_outputs=True.")
        check_results_folder(Path(folder), [])
        with ResultsFolder(Path(folder)) as results:
            for frame in self.frames:
                results.add(frame.name, frame.outputs)
            results.commit(self.report, self.profile)


def describe_frame(frame: Frame) -> dict[str, Any]:
    """Its entry in `run.json`."""
    return {
        "input": frame.path.name if frame.path else frame.name,
        "position": frame.position,
        "output": result_file(frame.name) if frame.status == "completed" else None,
        "status": frame.status,
        "cause": frame.cause,
        "die": frame.die,
        "start_cycle": frame.start_cycle,
        "end_cycle": frame.end_cycle,
    }


def frame_names(entries: Sequence[Entry]) -> list[str]:
    """The numbers of stacked inputs have one width, so that their names sort."""
    digits = max(4, len(str(max(entry.position or 0 for entry in entries))))

    def stem(index: int, entry: Entry) -> str:
        if entry.path is None:
            return f"frame{index}"
        return entry.path.stem + ("" if entry.position is None else f"_{entry.position:0{digits}}")

    return _distinct([stem(index, entry) for index, entry in enumerate(entries)])


def _distinct(stems: Sequence[str]) -> list[str]:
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
