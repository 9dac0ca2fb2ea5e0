"""Finds the ports of an agent's stream: by its name, by a naming style, or by a port map."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypedDict

import cocotb

from quadring_dv.tb.context import context
from quadring_dv.tb.naming import StreamPorts, is_named, spelt, stream_around, streams, styled
from quadring_dv.tb.ports import Direction, Port, Ports
from quadring_dv.tb.signals import top_names

_MARK = "\0"


class Binding(TypedDict, total=False):
    naming: str | None
    """The style of the ports' names, such as `{field}_{name}_{dir}`. `dir` is `i` or `o`."""
    ports: Mapping[str, str] | None
    """Ports by role: `valid`, `ready`, and any name for a field. With `valid`, it names all."""
    instance: str | None
    """The path of an inner instance whose ports these are. The bench's `probes` must name it."""
    fields: Sequence[str] | None
    """The payload, if it is not every port that shares the stream's prefix and direction."""


def bind_stream(name: str, directions: Sequence[Direction], binding: Binding) -> StreamPorts:
    """`directions` are those that valid may have, the likeliest first."""
    instance, given = binding.get("instance") or "", dict(binding.get("ports") or {})
    ports = context.probed_ports(instance)
    if valid := given.pop("valid", None):
        named = stream_around(valid, {valid: Port(), **ports})
        stream = replace(named, ready=None, payload={})
    else:
        stream = _find(name, directions, binding.get("naming"), ports, at_top=not instance)
    stream = replace(stream, ready=given.pop("ready", stream.ready), payload=stream.payload | given)
    if (fields := binding.get("fields")) is not None:
        stream = replace(stream, payload={field: _field(stream, field) for field in fields})
    if not instance:
        return stream
    return replace(
        stream,
        valid=f"{instance}.{stream.valid}",
        ready=stream.ready and f"{instance}.{stream.ready}",
        payload={field: f"{instance}.{port}" for field, port in stream.payload.items()},
    )


def _find(
    name: str, directions: Sequence[Direction], naming: str | None, ports: Ports, *, at_top: bool
) -> StreamPorts:
    # A wrapper may keep a whole stream in variables. Ports and variables are never mixed.
    variables = {signal: Port() for signal in top_names() if at_top and signal not in ports}
    for signals in (ports, variables):
        for direction in directions:
            if naming:
                found = _in_style(name, direction, naming, signals)
            else:
                found = _by_name(name, direction, signals)
            if found:
                return found
    known = ", ".join(stream.valid for stream in streams(ports)) or "none"
    way = " or ".join("input" if each == Direction.IN else "output" for each in directions)
    raise AttributeError(
        f"{cocotb.top._name} has no {way} stream `{name}`. Its valid ports are: {known}. "
        "For other names, give the agent `naming` or `ports`"
    )


def _by_name(name: str, direction: Direction, ports: Ports) -> StreamPorts | None:
    fits = {
        stream.valid: (rank, not stream.valid.endswith(f"_{direction}"), stream)
        for stream in streams(ports)
        if (rank := is_named(stream, name)) is not None and _may_go(stream.valid, direction, ports)
    }
    return min(fits.values(), key=lambda fit: fit[:2])[2] if fits else None


def _in_style(name: str, direction: Direction, naming: str, ports: Ports) -> StreamPorts | None:
    valid = spelt(styled(naming, name, "valid", direction), ports)
    if valid is None or not _may_go(valid, direction, ports):
        return None
    before, _, after = styled(naming, name, _MARK, direction).partition(_MARK)
    stream = stream_around(valid, ports, (valid[: len(before)], valid[len(valid) - len(after) :]))
    return replace(stream, ready=spelt(styled(naming, name, "ready", direction.opposite), ports))


def _may_go(valid: str, direction: Direction, ports: Ports) -> bool:
    if ports[valid].direction == Direction.UNKNOWN:
        return not valid.endswith(f"_{direction.opposite}")
    return ports[valid].direction == direction


def _field(stream: StreamPorts, field: str) -> str:
    """A field that the names did not suggest is spelt like valid."""
    before, _, after = stream.valid.rpartition("valid")
    return stream.payload.get(field) or f"{before}{field}{after}"
