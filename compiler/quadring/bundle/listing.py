"""A die's streams as text, made from the bytes that it loads."""

from typing import Any

from quadring.bundle.contents import DieImage
from quadring.spec.kernels import decode_uop
from quadring.spec.registers import LoadTarget
from quadring.spec.uop import Opcode
from quadring.timing.assembler import disassemble

# Fields that mean nothing unless another is set.
_GUARDS = {"residual": "add_residual", "table_address": "use_table", "remote_descriptor": "dies"}
_ALWAYS_SHOWN = {"source", "destination", "weights", "parameters", "tag", "descriptor"}


def _sync(verb: str, fields: dict[str, int]) -> list[str]:
    back = f"@frame-{fields['frames_back']}" if fields.get("frames_back") else ""
    return [f"{verb}=c{fields['counter']}:{fields['step']}{back}"] if fields["enable"] else []


def _operands(body: dict[str, Any]) -> list[str]:
    words = []
    if window := body.pop("window", None):
        words.append(
            "kernel={kernel_h}x{kernel_w} stride={stride_h}x{stride_w} "
            "dilation={dilation_h}x{dilation_w} pad={pad_top},{pad_left}".format(**window)
        )
    if norm := body.pop("norm", None):
        words += ["norm", *(f"{name}={value}" for name, value in norm.items())]
    remote = _sync("remote_signal", body.pop("remote_signal", {"enable": 0}))
    for name, value in body.items():
        if name in _ALWAYS_SHOWN or body.get(_GUARDS.get(name, name), True):
            words.append(f"{name}={value:#06b}" if name == "dies" else f"{name}={value}")
    return words + remote


def uop_text(word: int) -> str:
    uop = decode_uop(word)
    opcode = uop["opcode"]
    words = [f"{opcode.name:16}"]
    if uop["rows"]:
        words.append(f"rows={uop['row']}:{uop['row'] + uop['rows']}")
    words += _sync("wait", uop["wait0"]) + _sync("wait", uop["wait1"])
    words += _sync("signal", uop["signal"])
    if opcode != Opcode.JOIN:
        words += _operands(uop["body"])
    return " ".join(words)


def uop_listing(die: DieImage) -> str:
    uops = die.entries(LoadTarget.UOP)
    lines = []
    sections = {f"{queue.name.lower()} queue": addresses for queue, addresses in die.queues.items()}
    if rest := range(max(addresses.stop for addresses in sections.values()), len(uops)):
        sections["input queue for the camera"] = rest
    for title, addresses in sections.items():
        lines.append(f"% {title}")
        lines += [f"{address:4}  {uop_text(uops[address])}" for address in addresses]
    return "\n".join(lines) + "\n"


def oasm_listing(die: DieImage) -> str:
    return "".join(f"{disassemble(word)}\n" for word in die.entries(LoadTarget.OASM))
