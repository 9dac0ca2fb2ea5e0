"""What the names of a design's ports say about its streams. Checkers and agents share this."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from quadring_dv.tb.ports import Direction, Ports, Role

CHECKERS_FOLDER = Path(__file__).resolve().parents[1] / "checkers"
HARNESS = "quadring_checkers"
"""The generated module that holds a top's checkers, and the name of its instance."""
WRAPPED = "dut"
"""The instance of the top in a generated wrapper."""

_ADDRESS = {"id", "addr", "len", "size", "burst", "lock", "cache", "prot", "qos", "region", "user"}
AXI_FIELDS = {
    "aw": _ADDRESS | {"atop"},
    "w": {"id", "data", "strb", "last", "user"},
    "b": {"id", "resp", "user"},
    "ar": _ADDRESS,
    "r": {"id", "data", "resp", "last", "user"},
}
_BARE_FIELDS = {"data", "keep", "strb", "last", "id", "dest", "user"}
_VALID = re.compile(r"(.*)(?:valid|vld)(_i|_o|_in|_out|)", re.IGNORECASE)
_CHANNEL = re.compile(r"(|.*[_.])(t|aw|w|b|ar|r)(_?)", re.IGNORECASE)
_DIRECTION_PREFIX = re.compile(r"^[io]_", re.IGNORECASE)
_OPPOSITES = {"_i": "_o", "_o": "_i", "_in": "_out", "_out": "_in", "i_": "o_", "o_": "i_"}


@dataclass(frozen=True)
class StreamPorts:
    valid: str
    ready: str | None
    payload: dict[str, str]
    """By field."""
    prefix: str
    """What comes before `valid` in its name, without a direction."""
    channel: str = ""
    """`t` for AXI4-Stream, the channel's letters for AXI, and nothing for any other stream."""

    @property
    def name(self) -> str:
        return self.prefix.rstrip("_.")


def excuse_name(valid: str, lane: int | None) -> str:
    """The harness's variable with which an agent excuses its stream."""
    return f"excused_{identifier(valid)}{lane or 0}"


def identifier(name: str) -> str:
    return re.sub(r"\W", "_", name)


def streams(ports: Ports) -> list[StreamPorts]:
    return [stream_around(name, ports) for name in ports if _VALID.fullmatch(name)]


def stream_around(valid: str, ports: Ports, affixes: tuple[str, str] | None = None) -> StreamPorts:
    """The ports that go with `valid`. `affixes` are what its name shares with theirs."""
    match = _VALID.fullmatch(valid)
    if affixes is None and match is None:
        return StreamPorts(valid, None, {}, valid)
    prefix, suffix = affixes or (match[1], match[2])  # type: ignore[index]
    direction, channel = ports[valid].direction, _channel(prefix, ports)
    opposite = [name for name, port in ports.items() if port.direction == direction.opposite]
    start, end = _flipped(prefix[:2]) + prefix[2:], _flipped(suffix)
    spellings = [
        f"{before}{word}{after}"
        for word in ("ready", "rdy")
        for before, after in ((start, end), (prefix, end), (prefix, suffix))
    ]
    ready = next(filter(None, (spelt(spelling, opposite) for spelling in spellings)), None)
    payload = _payload(valid, prefix, suffix, ports)
    bare_prefix = _DIRECTION_PREFIX.sub("", prefix)
    # Such short prefixes also start the names of ports that have nothing to do with the stream.
    if channel in AXI_FIELDS:
        payload = {field: port for field, port in payload.items() if field in AXI_FIELDS[channel]}
    elif bare_prefix.lower() in ("", "t") and suffix.lower() in ("", *_OPPOSITES):
        payload = {field: port for field, port in payload.items() if field in _BARE_FIELDS}
    return StreamPorts(valid, ready, payload, bare_prefix, channel)


def is_named(stream: StreamPorts, name: str) -> int | None:
    """How well the stream fits `name`, where lower is better, or None if it does not."""
    prefix, name = (text.lower().replace(".", "_") for text in (stream.prefix, name))
    forms = [f"{name}_", name, f"{name}_t"] if name else ["", "t"]
    return forms.index(prefix) if prefix in forms else None


def spelt(name: str, names: Collection[str]) -> str | None:
    """`name` as the design spells it, which may be in another case."""
    return name if name in names else next((n for n in names if n.lower() == name.lower()), None)


def styled(naming: str, name: str, field: str, direction: Direction) -> str:
    """A port's name in a style such as `{name}_{field}_{dir}`."""
    try:
        return naming.format(name=name, field=field, dir=direction)
    except (LookupError, ValueError):
        raise ValueError(
            f"naming={naming!r} may use only {{name}}, {{field}} and {{dir}}"
        ) from None


def _flipped(affix: str) -> str:
    return _OPPOSITES.get(affix.lower(), affix)


def _channel(prefix: str, ports: Ports) -> str:
    match = _CHANNEL.fullmatch(_DIRECTION_PREFIX.sub("", prefix))
    if match is None:
        return ""
    port, channel, gap = (part.lower() for part in match.groups())
    if channel == "t":
        return "" if gap else channel
    # Request and grant buses have an `rvalid` too.
    starts = tuple(f"{port}{address}{gap}valid" for address in ("aw", "ar"))
    names = (_DIRECTION_PREFIX.sub("", name).lower() for name in ports)
    return channel if any(name.startswith(starts) for name in names) else ""


def _payload(valid: str, prefix: str, suffix: str, ports: Ports) -> dict[str, str]:
    """Without fields, a port with the stream's own name is the payload."""
    # `in_header_valid_i` starts another stream, whose signals are not fields of `in`.
    starts = (match[1] for name in ports if (match := _VALID.fullmatch(name)))
    others = tuple(s for s in starts if s.startswith(prefix) and s != prefix and s.endswith("_"))
    payload = {}
    for name in sorted(ports):
        if name.startswith(prefix) and name.endswith(suffix) and name != valid:
            field = name[len(prefix) : len(name) - len(suffix)]
            if (
                field.lower() not in ("", "clk", "ready", "rdy")
                and ports[name].direction == ports[valid].direction
                and ports[name].role not in (Role.CLOCK, Role.RESET)
                and not f"{prefix}{field}_".startswith(others)
            ):
                payload[field if "valid" in valid else field.lower()] = name
    stream = prefix.removesuffix("_")
    if not payload and stream + suffix in ports:
        return {stream: stream + suffix}
    return payload
