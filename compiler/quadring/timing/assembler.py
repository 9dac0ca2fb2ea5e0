"""OASM text to words, and back."""

import re
from collections.abc import Iterator, Mapping

from quadring.errors import QuadringError
from quadring.spec.oasm import Csr
from quadring.spec.uop import Queue
from quadring.timing.instructions import (
    FLAGS,
    FORMATS,
    WIDTHS,
    Instruction,
    Kind,
    Operand,
    Slot,
    decode,
    encode,
    signed,
)

# RTMQ's other CSRs assemble too, though this sequencer lacks them.
_OTHER_CSRS = {
    **dict(enumerate(["ICF", "ICA", "ICD", "DCF", "DCA", "DCD", "NEX", "FRM"], 0x06)),
    **dict(enumerate(["WCL", "WCH", "LED", "FAI", "MAC", "CPR", "SPI", "RND"], 0x10)),
    **dict(enumerate(["CTR", "CSM", "TTS", "TEV"], 0x1A)),
}
_CSR_NAMES = _OTHER_CSRS | {csr.value: csr.name for csr in Csr}
_CSRS = {name: address for address, name in _CSR_NAMES.items()}
_MEMBERS = {
    _CSRS[csr]: {name: index for index, name in enumerate(names, first)}
    for csr, first, names in (
        ("DIO", 0, ["DIR", "INV", "POS", "NEG"]),
        ("SCP", 0, ["MEM", "TGM", "CDM", "COD"]),
        ("FRM", 0, ["PL1", "PL0", "TAG", "DST"]),
        ("NEX", 0x20, ["ADR", "BCE", "RTA", "RTD"]),
        ("WCL", 0, ["NOW", "BGN", "END"]),
        ("WCH", 0, ["NOW", "BGN", "END"]),
        ("GAP", 0, [queue.name for queue in Queue]),
    )
}
_EXAMPLES = {
    Kind.CSR: "a CSR (TTL or &18)",
    Kind.REGISTER: "a register ($20)",
    Kind.NIBBLE: "X.P (3.0)",
    Kind.BYTE: "a number from -128 to 127",
    Kind.MEMBER: "a member of the subfile (DIR or &00)",
}
_LABEL = re.compile(r"#(\w+):")
_ADDRESS = re.compile(r"([&$])([0-9A-F]{1,2})")
_NIBBLE = re.compile(r"([0-9A-F])\.([0-9A-F])")
_NUMBER = re.compile(r"[+-]?(0X[0-9A-F]+|0B[01]+|[0-9]+)")


class AssemblyError(QuadringError):
    """A line that does not assemble."""


def _number(token: str, labels: Mapping[str, int]) -> int | None:
    if token.startswith("#"):
        if token[1:] not in labels:
            raise ValueError(f"there is no label {token}; define it with a line `{token}:`")
        return labels[token[1:]]
    digits = token.upper().replace("_", "")
    if not _NUMBER.fullmatch(digits):
        return None
    return int(digits, 0 if "X" in digits or "B" in digits else 10)


def _constant(kind: Kind, token: str, value: int) -> Operand:
    low, high = (-128, 127) if kind == Kind.BYTE else (-(2**31), 2**32 - 1)
    if not low <= value <= high:
        advice = "; load it with GLO and GHI" if kind == Kind.BYTE else ""
        raise ValueError(f"{token} is outside {low} to {high}{advice}")
    return Operand(kind, value >> (20 if kind == Kind.HIGH else 0) & (1 << WIDTHS.get(kind, 8)) - 1)


def _operand(token: str, slot: Slot, csr: int, labels: Mapping[str, int]) -> Operand:
    name = token.upper()
    readings: dict[Kind, int | None] = {
        Kind.CSR: _CSRS.get(name),
        Kind.MEMBER: _MEMBERS.get(csr, {}).get(name),
    }
    if address := _ADDRESS.fullmatch(name):
        kinds = (Kind.REGISTER,) if address[1] == "$" else (Kind.CSR, Kind.MEMBER)
        readings |= dict.fromkeys(kinds, int(address[2], 16))
    if nibble := _NIBBLE.fullmatch(name):
        readings[Kind.NIBBLE] = int(nibble[1] + nibble[2], 16)
    for kind in slot.kinds:
        if (bits := readings.get(kind)) is not None:
            return Operand(kind, bits)
        if (kind == Kind.BYTE or kind in WIDTHS) and (value := _number(token, labels)) is not None:
            return _constant(kind, token, value)
    expected = " or ".join(_EXAMPLES.get(kind, "a 32-bit constant") for kind in slot.kinds)
    raise ValueError(f"{token} is not {expected}")


def _word(tokens: list[str], labels: Mapping[str, int]) -> int:
    mnemonic = tokens[0].upper()
    if mnemonic not in FORMATS:
        raise ValueError(f"{tokens[0]} is not an instruction; see docs/oasm.md")
    form = FORMATS[mnemonic]
    flags = list(FLAGS if form.has_flag else "-")
    if len(tokens) < 2 or tokens[1].upper() not in flags:
        raise ValueError(f"{mnemonic} needs the flag {' or '.join(flags)} after it")
    if len(tokens) - 2 != len(form.slots):
        raise ValueError(f"{mnemonic} takes {len(form.slots)} operands, not {len(tokens) - 2}")
    operands: list[Operand] = []
    for token, slot in zip(tokens[2:], form.slots, strict=True):
        operands.append(_operand(token, slot, operands[0].bits if operands else 0, labels))
    return encode(Instruction(mnemonic, tokens[1].upper(), tuple(operands)))


def statements(text: str) -> Iterator[tuple[int, list[str]]]:
    """The number and the tokens of each line that has more than a comment."""
    for number, line in enumerate(re.split(r"\r\n|\r|\n", text.removeprefix("\ufeff")), 1):
        if tokens := line.partition("%")[0].split():
            yield number, tokens


def assemble(text: str) -> list[int]:
    """Turns OASM `text` into instruction words. An error names its line.

    Example:
        ```python
        (word,) = assemble("AMK - TTL 1.0 $01")
        assert assemble(disassemble(word)) == [word]
        ```
    """
    labels: dict[str, int] = {}
    lines: list[tuple[int, list[str]]] = []
    for number, tokens in statements(text):
        if label := _LABEL.fullmatch(tokens[0]):
            if label[1] in labels:
                raise AssemblyError(f"line {number}: the label #{label[1]} is defined twice.")
            labels[label[1]], tokens = len(lines), tokens[1:]
        if tokens:
            lines.append((number, tokens))
    words = []
    for number, tokens in lines:
        try:
            words.append(_word(tokens, labels))
        except ValueError as error:
            raise AssemblyError(f"line {number}: {error}.") from None
    return words


def _text(operand: Operand, csr: int) -> str:
    bits = operand.bits
    match operand.kind:
        case Kind.CSR:
            return _CSR_NAMES.get(bits, f"&{bits:02X}")
        case Kind.MEMBER:
            names = {index: name for name, index in _MEMBERS.get(csr, {}).items()}
            return names.get(bits, f"&{bits:02X}")
        case Kind.REGISTER:
            return f"${bits:02X}"
        case Kind.NIBBLE:
            return ".".join(f"{bits:02X}")
        case Kind.HIGH:
            return f"0x{bits:03X}_00000"
        case Kind.LOW:
            return f"0x000_{bits:05X}"
        case _:
            return str(signed(bits, WIDTHS.get(operand.kind, 8)))


def disassemble(word: int) -> str:
    """Text that assembles to the same word."""
    if (instruction := decode(word)) is None:
        raise AssemblyError(f"{word:08X} is not an instruction.")
    mnemonic, flag, operands = instruction
    return " ".join([mnemonic, flag, *(_text(each, operands[0].bits) for each in operands)])
