"""Finds the signals of a valid/ready stream, and converts between them and items."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import cocotb
from cocotb_bus.bus import Bus

from quadring_dv.tb.naming import payload_ports
from quadring_dv.tb.signals import Signal, lane_of, top_names
from quadring_dv.tb.values import Beat


class Layout(Protocol):
    """The bit layout of a packed struct, as the hardware spec declares it."""

    def pack(self, **fields: int) -> int: ...

    def unpack(self, value: int, /) -> Mapping[str, Any]: ...


class StreamBus:
    """`<name>_valid`, an optional `<name>_ready`, and the payload fields that go with valid.

    The underscore after the name is optional, which suits `axil_awvalid_i` and `axis_tvalid_o`.
    Without fields, a port with the stream's own name, such as `flit_i`, is the payload.
    An item is the value of the only field, or else a `Beat` of all of them.
    """

    def __init__(
        self,
        name: str,
        suffixes: Sequence[str],
        fields: Sequence[str] | None,
        layouts: Mapping[str, Layout] | None,
        lane: int | None,
    ) -> None:
        names = top_names()
        prefix, suffix = _find_valid(name, suffixes)
        ports = {field: f"{prefix}{field}{suffix}" for field in ("valid", *(fields or ()))}
        if fields is None:
            ports |= payload_ports(prefix, suffix, names)
        ready = f"{prefix}ready{_OPPOSITE[suffix]}"
        if ready in names:
            ports["ready"] = ready
        bus = Bus(cocotb.top, None, ports, case_insensitive=False)
        signals = {role: lane_of(getattr(bus, role), lane, len(bus.valid)) for role in ports}
        self.valid = signals.pop("valid")
        self.ready: Signal | None = signals.pop("ready", None)
        self.payload = signals
        self.ports = ports
        """The name of each port, by field or role."""
        self._name = name
        self._layouts = layouts or {}
        self._refuse_unknown(self._layouts)

    def read(self) -> list[int]:
        return [signal.read() for signal in self.payload.values()]

    def write(self, values: Sequence[int]) -> None:
        for signal, value in zip(self.payload.values(), values, strict=True):
            signal.update(value)

    def decode(self, values: Sequence[int]) -> Any:
        beat = Beat(zip(self.payload, values, strict=True))
        for field, layout in self._layouts.items():
            beat[field] = Beat(layout.unpack(beat[field]))
        return next(iter(beat.values())) if len(beat) == 1 else beat

    def encode(self, item: Any) -> list[int]:
        """The value of each payload signal. A field that the item leaves out is zero."""
        if len(self.payload) == 1:
            (only,) = self.payload
            if only in self._layouts or not isinstance(item, Mapping):
                item = {only: item}
        if not isinstance(item, Mapping):
            raise TypeError(f"{self._name} takes a Beat of {', '.join(self.payload)}, not {item!r}")
        self._refuse_unknown(item)
        values = [item.get(field, 0) for field in self.payload]
        return [
            self._layouts[field].pack(**value) if isinstance(value, Mapping) else value
            for field, value in zip(self.payload, values, strict=True)
        ]

    def _refuse_unknown(self, fields: Mapping[str, Any]) -> None:
        if unknown := fields.keys() - self.payload.keys():
            known = ", ".join(self.payload)
            raise ValueError(f"{self._name} has no field {min(unknown)}, only {known}")


_OPPOSITE = {"_i": "_o", "_o": "_i", "": ""}


def _find_valid(name: str, suffixes: Sequence[str]) -> tuple[str, str]:
    for suffix in suffixes:
        for prefix in (f"{name}_", name):
            if f"{prefix}valid{suffix}" in top_names():
                return prefix, suffix
    raise AttributeError(f"{cocotb.top._name} has no signal {name}_valid{suffixes[0]}")
