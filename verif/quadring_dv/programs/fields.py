"""Which of a UOP's fields play no part. They may hold anything, and count for no coverage."""

from collections.abc import Iterator
from typing import Any

from quadring.spec.uop import VECTOR_OPCODES, Opcode

_REMOTE = ("dies", "remote_descriptor", "remote_signal")
_UNUSED_IN_BODY = {
    Opcode.INPUT: ("last", *_REMOTE),
    Opcode.OUTPUT: ("fold", "packed", "patches", *_REMOTE),
    Opcode.SEND: ("fold", "packed", "patches", "last"),
    Opcode.GRANT: ("descriptor", "fold", "packed", "patches", "last", "remote_descriptor"),
    Opcode.COLLECT: ("destination", "table_address"),
    Opcode.MERGE: ("source", "first_anchor", "origin", "step"),
    **dict.fromkeys(VECTOR_OPCODES, ("weights", "tiles")),
}
_SWITCHED = {"add_residual": "residual", "use_table": "table_address"}


def unused_fields(uop: dict[str, Any]) -> Iterator[tuple[str, ...]]:
    """The path to each, in what `decode_uop` gives."""
    opcode, body = uop["opcode"], uop["body"]
    for name in ("wait0", "wait1", "signal"):
        if not uop[name]["enable"]:
            yield from ((name, field) for field in uop[name] if field != "enable")
    if opcode in (Opcode.JOIN, Opcode.GRANT):
        yield from (("row",), ("rows",))
    if opcode == Opcode.JOIN:
        yield ("body",)
        return
    yield from (("body", name) for name in _UNUSED_IN_BODY.get(opcode, ()))
    yield from (("body", name) for switch, name in _SWITCHED.items() if body.get(switch) == 0)
    if body.get("product"):
        yield from (("body", "exponent_parameters"), ("body", "table_address"))
    if opcode in (Opcode.SEND, Opcode.GRANT) and not body["remote_signal"]["enable"]:
        yield from (("body", "remote_signal", name) for name in ("counter", "step"))
