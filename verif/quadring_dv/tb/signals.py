"""Signals as plain integers. Reading an X or a Z fails the test."""

import functools
import operator
import re
from typing import Any

import cocotb
from cocotb.handle import ArrayObject, HierarchyObject, Immediate, RealObject, StringObject

from quadring_dv.tb.checks import CheckError
from quadring_dv.tb.context import context
from quadring_dv.tb.naming import WRAPPED
from quadring_dv.tb.ports import Direction, Port, Role


class Signal:
    """A whole vector, or one element of an unpacked array. `find_signal` gives one.

    `read()` is its unsigned value, `write(value)` drives it, and `bits()` is its text with any X.
    """

    def __init__(self, handle: Any) -> None:
        self.handle = handle
        self.name: str = handle._name
        self.width = len(handle)
        # Skips the LogicArray that `handle.value` builds, which costs more than the read.
        self.bits = handle._handle.get_signal_val_binstr
        self.driven: int | None = None

    def read(self) -> int:
        try:
            return int(self.bits(), 2)
        except ValueError:
            raise CheckError(f"{self.name} is unknown: {self.bits()}") from None

    def write(self, value: int) -> None:
        self.handle.value = self.driven = self._fitted(value)

    def preset(self, value: int) -> None:
        """Sets the value that Verilator's first evaluation sees, in place of a random one."""
        if cocotb.SIM_NAME == "Verilator":
            self.handle.value = Immediate(value)

    def update(self, value: int) -> None:
        """Writes only on a change, which is cheaper for a signal that one agent owns."""
        if value != self.driven:
            self.write(value)

    def _fitted(self, value: int) -> int:
        value = int(value) if isinstance(value, bool) else operator.index(value)
        if not -(1 << (self.width - 1)) <= value < 1 << self.width:
            raise ValueError(f"{value:#x} does not fit in the {self.width} bits of {self.name}")
        return value & ((1 << self.width) - 1)


class Lane(Signal):
    """One of several equal slices of a packed vector."""

    def __init__(self, whole: Signal, index: int, count: int) -> None:
        self.handle = whole.handle
        self.name = f"{whole.name}[{index}]"
        self.width = whole.width // count
        self.driven = None
        self._whole = whole
        self._shift = index * self.width
        end = whole.width - self._shift
        self.bits = lambda: whole.bits()[end - self.width : end]

    def write(self, value: int) -> None:
        self.driven = self._fitted(value)
        others = (self._whole.driven or 0) & ~(((1 << self.width) - 1) << self._shift)
        self._whole.write(others | self.driven << self._shift)


class Pins:
    """The top's signals as attributes. An unpacked array is a list, with index 0 first."""

    def __getattr__(self, name: str) -> Any:
        return _read(find_handle(name))

    def __setattr__(self, name: str, value: Any) -> None:
        _write(find_handle(name), value)


class InstancePins(Pins):
    """Those of an inner instance, which can only be read."""

    def __init__(self, instance: str) -> None:
        vars(self)["_instance"] = instance

    def __getattr__(self, name: str) -> Any:
        return _read(find_handle(f"{self._instance}.{name}"))

    def __setattr__(self, name: str, value: Any) -> None:
        raise RuntimeError(f"{self._instance}.{name} is only watched, so it cannot be driven")


@functools.cache
def find_handle(path: str) -> Any:
    """Follows a path such as `gen_bank[2].u_ram.words` down from the top."""
    handle: Any = cocotb.top
    first = re.split(r"\W", path)[0]
    if context.is_wrapped and first not in (name.partition("[")[0] for name in top_names()):
        path = f"{WRAPPED}.{path}"
    try:
        for step in path.split("."):
            name, *indices = re.findall(r"\w+", step)
            child = handle._get(name)
            if child is None or (indices and isinstance(child, HierarchyObject)):
                # Verilator can show the turns of a generate loop, or an array of instances, apart.
                handle = handle[step]
            else:
                handle = functools.reduce(operator.getitem, map(int, indices), child)
    except LookupError:
        hint = ". If it exists, add it to the bench's `probes`" if "." in path else ""
        raise AttributeError(f"{cocotb.top._name} has no signal {path}{hint}") from None
    return handle


@functools.cache
def top_names() -> tuple[str, ...]:
    top: Any = cocotb.top
    return tuple(sorted(top._keys()))


@functools.cache
def signal_of(handle: Any) -> Signal:
    """One object per handle, so that lanes of a vector know what the others drive."""
    return Signal(handle)


def find_signal(path: str, lane: int | None = None, lanes: int = 1) -> Signal:
    """Finds a signal of the design.

    Args:
        path: Its path below the top.
        lane: Which element to take, if the signal is an array.
        lanes: How many elements that array has.

    Example:
        ```python
        # In stimulus:
        self.check(find_signal("out_valid_o").read(), 0, "out_valid_o")
        ```
    """
    return lane_of(find_handle(path), lane, lanes)


def lane_of(handle: Any, lane: int | None, count: int) -> Signal:
    """Element `lane` of a port that is an array of `count`, packed or unpacked."""
    if lane is None:
        return signal_of(handle)
    if not 0 <= lane < count:
        raise IndexError(f"{handle._name} has {count} lanes, so there is no lane {lane}")
    if isinstance(handle, ArrayObject):
        return signal_of(handle[lane])
    return Lane(signal_of(handle), lane, count)


def clear_inputs() -> None:
    """Drives zero on every input that nothing has driven yet, but leaves a reset inactive."""

    def clear(handle: Any, level: int = 0) -> None:
        if isinstance(handle, ArrayObject):
            for element in handle:
                clear(element)
        elif signal_of(handle).driven is None:
            signal_of(handle).preset(level)
            handle.value = level

    ports = context.top_ports
    # A wrapper may have variables that stand for inputs.
    inputs = [name for name in top_names() if name.endswith("_i") and name not in ports]
    inputs += [name for name, port in ports.items() if port.direction == Direction.IN]
    for name in inputs:
        port, handle = ports.get(name, Port()), find_handle(name)
        if hasattr(handle, "value") and not isinstance(handle, RealObject | StringObject):
            clear(handle, int(port.role == Role.RESET and port.active == 0))


def _read(handle: Any) -> Any:
    if isinstance(handle, ArrayObject):
        return [_read(handle[index]) for index in sorted(handle.range)]
    return signal_of(handle).read()


def _write(handle: Any, value: Any) -> None:
    if isinstance(handle, ArrayObject):
        for index, element in zip(sorted(handle.range), value, strict=True):
            _write(handle[index], element)
    else:
        signal_of(handle).write(value)
