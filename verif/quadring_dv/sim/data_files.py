"""The files that a simulation opens by a relative name, which each test gets a copy of."""

import os
import shutil
import stat
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pyslang import syntax

from quadring.errors import QuadringError
from quadring_dv.results import jobs
from quadring_dv.sim.survey import Survey

Data = tuple[tuple[str, Path], ...]
_OUR_OWN = {jobs.JOB_FILE, jobs.OUTCOME_FILE, jobs.LISTING_FILE, jobs.LOG_FILE, jobs.WAVES_FILE}
_OUR_OWN |= {jobs.COVERAGE_FILE, "results.xml"}
_LONGEST_NAME = 255


def data_of(survey: Survey) -> Data:
    """The bench's `data`, and any file that a string in the RTL, a parameter or a plusarg names.

    Such a file is looked for where the bench's paths start, and then beside the RTL.
    """
    design, unit = survey.design, survey.elaboration.unit
    data = dict(design.inputs.data)
    names = {value for value in survey.values.values() if isinstance(value, str)}
    names |= {flag.partition("=")[2] for flag in design.inputs.run_flags}

    def note(node: Any) -> None:
        names.add(node.literal.valueText)

    unit.tree.root.visit(lookup_table={syntax.SyntaxKind.StringLiteralExpression: note})
    folders = [design.inputs.root, design.folder, *survey.selected.includes]
    for name in sorted(name for name in names if _could_be_a_file(name)):
        if (key := os.path.normpath(name)) not in data and (file := _find(name, folders)):
            data[key] = file
    return tuple((name, file) for name, file in data.items() if name not in _OUR_OWN)


def stage(data: Data, folder: Path) -> Path:
    """Returns the folder to run in, which is deep enough for the names that start with `..`."""
    depth = max((Path(name).parts.count("..") for name, _ in data), default=0)
    inner = folder.joinpath(*["run"] * depth)
    inner.mkdir(parents=True, exist_ok=True)
    for name, file in data:
        # A copy and not a link, so that a test that writes to it changes nothing of the user's.
        (inner / name).parent.mkdir(parents=True, exist_ok=True)
        if file.is_dir():
            (inner / name).mkdir(exist_ok=True)
        else:
            shutil.copy(file, inner / name)
            (inner / name).chmod(file.stat().st_mode | stat.S_IWUSR)
    return inner


def _could_be_a_file(name: str) -> bool:
    is_short = 0 < len(name.encode(errors="replace")) < _LONGEST_NAME
    return is_short and name.isprintable() and not name.startswith("/")


def _find(name: str, folders: Sequence[Path]) -> Path | None:
    files = [folder / name for folder in folders if (folder / name).is_file()]
    for other in files[1:]:
        if other.read_bytes() != files[0].read_bytes():
            raise QuadringError(
                f'"{name}" could mean {files[0]} or {other}. '
                "Name the right one in the bench's `data`."
            )
    return files[0] if files else None
