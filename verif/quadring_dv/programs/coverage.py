"""What a set of programs has covered, read from their bytes. The points come from the spec."""

from collections.abc import Iterator
from itertools import pairwise, product
from typing import Any

from quadring.bundle import Bundle, DieImage
from quadring.bundle.check import run_one_pass
from quadring.spec.kernels import body_layout, decode_uop
from quadring.spec.layout import Field, Layout
from quadring.spec.memory import DESCRIPTOR
from quadring.spec.norm import NORM
from quadring.spec.registers import LoadTarget
from quadring.spec.uop import CORE_QUEUES, QUEUE_OPCODES, UOP, Opcode
from quadring.timing.instructions import FORMATS, decode
from quadring_dv.programs.fields import unused_fields

Path = tuple[str, ...]

# No legal program has a zero in these: they are counts, steps, or a set of dies to send to.
_NEVER_ZERO = {
    "uop": ("rows", "wait0.step", "wait1.step", "signal.step"),
    "compute_body": (
        "segments",
        "tiles",
        *(f"window.{name}_{axis}" for name in ("kernel", "stride", "dilation") for axis in "hw"),
    ),
    "attention_body": ("tokens", "heads", "key_groups", "value_groups"),
    "tail_body": ("keep", "classes", "store"),  # the store lies above MERGE's table
    "transfer_body": ("dies", "remote_signal.step"),
    "descriptor": ("ring_rows", "shape.height", "shape.row_words", "shape.groups"),
}

# The programs are for machines without external memory.
_QUEUE_OPCODES = {queue: QUEUE_OPCODES[queue] for queue in CORE_QUEUES}
_OPCODES = [opcode for opcode in Opcode if opcode != Opcode.EXTERNAL]


def _leaves(layout: Layout, prefix: Path = ()) -> Iterator[tuple[Path, Field]]:
    for field in layout.fields:
        if isinstance(field.shape, Layout):
            yield from _leaves(field.shape, (*prefix, field.name))
        elif not (layout is UOP and field.name in ("opcode", "body")):
            yield (*prefix, field.name), field


def _bin(field: Field, value: int) -> str:
    if value == 0:
        return "zero"
    if field.signed:
        return "negative" if value < 0 else "positive"
    return "large" if value >> (field.width - 1) else "small"


def _field_point(layout: Layout, path: Path, field: Field, value: int) -> str:
    return f"{layout.name}.{'.'.join(path)} is {_bin(field, value)}"


def _all_field_points() -> Iterator[str]:
    for layout in (UOP, DESCRIPTOR, NORM, *dict.fromkeys(map(body_layout, _OPCODES))):
        for path, field in _leaves(layout):
            may_be_zero = ".".join(path) not in _NEVER_ZERO.get(layout.name, ())
            for value in (0, 1, *field.limits):
                if value or may_be_zero:
                    yield _field_point(layout, path, field, value)


def _field_points(layout: Layout, values: dict[str, Any], unused: set[Path]) -> Iterator[str]:
    for path, field in _leaves(layout):
        if not any(path[:length] in unused for length in range(len(path) + 1)):
            value: Any = values
            for name in path:
                value = value[name]
            yield _field_point(layout, path, field, value)


def _all_uop_pairs() -> Iterator[str]:
    """A MERGE needs a COLLECT before it."""
    for queue, opcodes in _QUEUE_OPCODES.items():
        for first, second in product((Opcode.JOIN, *opcodes), repeat=2):
            if (first, second) != (Opcode.MERGE, Opcode.MERGE):
                yield f"{first.name} then {second.name} in the {queue.name.lower()} queue"


class ProgramCoverage:
    """A field is large when its top bit is set. It counts only where the hardware uses it."""

    def __init__(self) -> None:
        self.points = {
            "field values": set(_all_field_points()),
            "pairs of UOP opcodes": set(_all_uop_pairs()),
            "OASM opcodes": set(FORMATS),
            "pairs of OASM opcodes": {f"{a} then {b}" for a, b in product(FORMATS, repeat=2)},
        }
        self._hit: set[str] = set()

    def holes(self, kind: str) -> list[str]:
        return sorted(self.points[kind] - self._hit)

    def sample(self, bundle: Bundle) -> None:
        for image in bundle.dies:
            self._sample_uops(image)
            self._sample_oasm(image)
            for entry in map(DESCRIPTOR.unpack, image.entries(LoadTarget.DESCRIPTOR)):
                unused: set[Path] = {(n,) for n in entry if n != "valid" and not entry["valid"]}
                self._hit.update(_field_points(DESCRIPTOR, entry, unused))

    def _sample_uops(self, image: DieImage) -> None:
        words = image.entries(LoadTarget.UOP)
        for queue, addresses in image.queues.items():
            uops = [decode_uop(words[address]) for address in addresses]
            for uop in uops:
                unused = set(unused_fields(uop))
                self._hit.update(_field_points(UOP, uop, unused))
                in_body = {path[1:] for path in unused if path[0] == "body"}
                self._hit.update(_field_points(body_layout(uop["opcode"]), uop["body"], in_body))
                if "norm" in uop["body"]:
                    self._hit.update(_field_points(NORM, uop["body"]["norm"], set()))
            # The next frame's first UOP follows this one's last.
            for first, second in pairwise(uop["opcode"].name for uop in uops + uops[:1]):
                self._hit.add(f"{first} then {second} in the {queue.name.lower()} queue")

    def _sample_oasm(self, image: DieImage) -> None:
        _, words = run_one_pass(image)
        mnemonics = [each.mnemonic for each in map(decode, words) if each]
        self._hit.update(mnemonics)
        self._hit.update(f"{first} then {second}" for first, second in pairwise(mnemonics))
