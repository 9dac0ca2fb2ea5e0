"""The signals of a valid/ready stream, and the conversion between them and items."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from quadring_dv.tb.checks import CheckError
from quadring_dv.tb.naming import StreamPorts
from quadring_dv.tb.signals import Signal, find_handle, find_signal
from quadring_dv.tb.values import Beat


class Layout(Protocol):
    """The bit layout of a packed struct, as the hardware spec declares it."""

    def pack(self, **fields: int) -> int: ...

    def unpack(self, value: int, /) -> Mapping[str, Any]: ...


class StreamBus:
    """A valid, an optional ready, and the payload fields that go with valid.

    An item is the value of the only field, or else a `Beat` of all of them. Where the only
    other field is `last`, a number may be sent as the `data` of a beat that is not the last.
    """

    def __init__(
        self, name: str, ports: StreamPorts, layouts: Mapping[str, Layout] | None, lane: int | None
    ) -> None:
        lanes = len(find_handle(ports.valid))
        self.valid = find_signal(ports.valid, lane, lanes)
        self.ready = find_signal(ports.ready, lane, lanes) if ports.ready else None
        self.payload: dict[str, Signal] = {
            field: find_signal(port, lane, lanes) for field, port in ports.payload.items()
        }
        self.channel = ports.channel
        """Which AMBA channel this is, if any."""
        self._name = name
        self._layouts = layouts or {}
        self._refuse_unknown(self._layouts)

    def read(self) -> list[int]:
        try:
            return [signal.read() for signal in self.payload.values()]
        except CheckError:
            if not self.channel:
                raise
        return [self._read_data() if f == "data" else s.read() for f, s in self.payload.items()]

    def _read_data(self) -> int:
        """AMBA lets a byte be unknown if KEEP or STRB says that it has no data. It reads as 0."""
        data = self.payload["data"]
        bits = list(data.bits())
        for mask in (self.payload[field] for field in ("keep", "strb") if field in self.payload):
            for index, bit in enumerate(bits):
                if bit not in "01" and mask.bits()[index * mask.width // data.width] == "0":
                    bits[index] = "0"
        return int("".join(bits), 2) if {*bits} <= {"0", "1"} else data.read()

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
        elif self.payload.keys() == {"data", "last"} and isinstance(item, int):
            item = {"data": item}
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
