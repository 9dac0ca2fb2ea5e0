"""What the names of a top's signals say about its streams. The build and the agents share this."""

import re
from collections.abc import Collection
from pathlib import Path

CHECKERS_FOLDER = Path(__file__).resolve().parents[1] / "checkers"
HARNESS = "quadring_checkers"
"""The generated module that holds a top's checkers, and the name of its instance."""
RESET = re.compile(r"(\w+_)?rst\d*_ni")
_CLOCK = re.compile(r"\w*clk\d*(_i)?")
_NOT_PAYLOAD = ("valid", "ready", "clk", "")


def excuse_name(prefix: str, lane: int | None) -> str:
    """The harness's variable with which an agent excuses its stream."""
    return f"{prefix}excused{lane or 0}"


def clock_name(prefix: str, lane: int | None, names: Collection[str]) -> str | None:
    clocks = [name for name in names if _CLOCK.fullmatch(name)]
    likeliest = (f"{prefix}clk_i", f"clk{lane or 0}_i", "clk_i", *clocks[: len(clocks) == 1])
    return next((name for name in likeliest if name in clocks), None)


def payload_ports(prefix: str, suffix: str, names: Collection[str]) -> dict[str, str]:
    """By field. Without fields, a port with the stream's own name is the payload."""
    fields = [
        name[len(prefix) : len(name) - len(suffix)]
        for name in sorted(names)
        if name.startswith(prefix) and name.endswith(suffix)
    ]
    # `in_header_valid_i` starts another stream, whose signals are not fields of `in`.
    others = tuple(
        name.removeprefix(prefix).rpartition("valid")[0]
        for name in names
        if name.startswith(prefix) and name.endswith(("_valid_i", "_valid_o"))
    )
    others = tuple(other for other in others if other)
    fields = [f for f in fields if f not in _NOT_PAYLOAD and not f"{f}_".startswith(others)]
    stream = prefix.removesuffix("_")
    if not fields and stream + suffix in names:
        return {stream: stream + suffix}
    return {field: f"{prefix}{field}{suffix}" for field in fields}
