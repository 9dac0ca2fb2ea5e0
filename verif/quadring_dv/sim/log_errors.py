"""Finds the errors that a simulator prints and then carries on from."""

import re
from collections.abc import Iterator
from pathlib import Path

_ERRORS = (
    r"^(?:ERROR|FATAL): *(.*)",
    # After a `$write`, these come in the middle of a line.
    r"(?:ERROR|FATAL): (.*\.\w+:\d+:.*)",
    r"%(?:Error|Fatal)[-\w]*: *(.*)",
    # A memory that could not be loaded is only a warning, as is one given too many words.
    r"%Warning[-\w]*: (.*\$(?:read|write)mem file not found.*)",
    r"WARNING: (.*\$readmem.*(?:Too many words|Excess|Unable to open|not a valid string).*)",
    r"WARNING: (.*invalid file descriptor.*)",
)
_ERROR = re.compile("|".join(_ERRORS))
_VERILATOR_TIME = re.compile(r"\[(\d+)\] $")
_ICARUS_TIME = re.compile(r" +Time: (\d+)")


def hdl_errors(log: Path) -> Iterator[tuple[str, int | None]]:
    """Each message, with its time in the simulator's steps if it gave one."""
    with log.open(errors="replace") as lines:
        line = next(lines, "")
        while line:
            following = next(lines, "")
            if error := _ERROR.search(line):
                when = _VERILATOR_TIME.search(line[: error.start()]) or _ICARUS_TIME.match(
                    following
                )
                yield error[error.lastindex or 0], int(when[1]) if when else None
            line = following
