"""The 30 mnemonics: each one's fixed bits, and where its operands go."""

from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

from quadring.spec.oasm import Alu, OasmForm

FLAGS = "-HP"
ONES = 0xFFFFFFFF


class Kind(Enum):
    CSR = auto()
    REGISTER = auto()
    NIBBLE = auto()  # X.P
    BYTE = auto()
    MEMBER = auto()  # of a subfile
    HIGH = auto()  # bits 31:20 of a constant
    LOW = auto()  # its bits 19:0
    SIGNED_LOW = auto()


WIDTHS = {Kind.HIGH: 12, Kind.LOW: 20, Kind.SIGNED_LOW: 20}


class Operand(NamedTuple):
    """`bits` is the operand's field, as it stands in the word."""

    kind: Kind
    bits: int


class Slot(NamedTuple):
    """Where an operand goes, and the bits that each of its kinds sets."""

    shift: int
    kinds: dict[Kind, int]


@dataclass(frozen=True)
class Format:
    fixed: int
    slots: tuple[Slot, ...] = ()
    has_flag: bool = False


class Instruction(NamedTuple):
    mnemonic: str
    flag: str
    operands: tuple[Operand, ...]


_TO_CSR, _TO_REGISTER = Slot(24, {Kind.CSR: 0}), Slot(24, {Kind.REGISTER: 0})
_FIRST = Slot(8, {Kind.BYTE: 0, Kind.REGISTER: 1 << 17})
_SECOND = Slot(0, {Kind.BYTE: 0, Kind.REGISTER: 1 << 16})
_MASK = Slot(8, {Kind.NIBBLE: 0, Kind.REGISTER: 1 << 17})
_VALUE = Slot(0, {Kind.NIBBLE: 0, Kind.BYTE: 1 << 16, Kind.CSR: 4 << 16, Kind.REGISTER: 5 << 16})
_MEMBER = Slot(0, {Kind.MEMBER: 0, Kind.REGISTER: 1 << 16})
_SPECIAL = (Alu.CSR, Alu.GHI, Alu.GLO, Alu.MULDIV)

# NOP is an AMK with no operands, so it has to be tried first.
FORMATS = {
    "NOP": Format(OasmForm.AMK << 20, has_flag=True),
    "AMK": Format(OasmForm.AMK << 20, (_TO_CSR, _MASK, _VALUE), has_flag=True),
    "CLO": Format(OasmForm.CLO << 20, (_TO_CSR, Slot(0, {Kind.LOW: 0})), has_flag=True),
    "CHI": Format(OasmForm.CHI << 20, (_TO_CSR, Slot(0, {Kind.HIGH: 0}))),
    "SFS": Format(OasmForm.CHI << 20 | 1 << 19, (_TO_CSR, _MEMBER)),
    "CSR": Format(Alu.CSR << 18, (_TO_REGISTER, Slot(0, {Kind.CSR: 0}))),
    "GHI": Format(Alu.GHI << 18, (_TO_REGISTER, Slot(0, {Kind.HIGH: 0}))),
    "GLO": Format(Alu.GLO << 18, (_TO_REGISTER, Slot(0, {Kind.SIGNED_LOW: 0}))),
    "OPL": Format(Alu.MULDIV << 18 | 1 << 17, (Slot(8, {Kind.REGISTER: 0}), _SECOND)),
    **{
        name: Format(Alu.MULDIV << 18 | index, (_TO_REGISTER,))
        for index, name in enumerate(("PLO", "PHI", "DIV", "MOD"))
    },
    **{
        op.name: Format(op << 18, (_TO_REGISTER, _FIRST, _SECOND))
        for op in Alu
        if op not in _SPECIAL
    },
}


def signed(bits: int, width: int) -> int:
    return (bits ^ 1 << width - 1) - (1 << width - 1)


def nibble_value(x_p: int) -> int:
    """The value of the operand `X.P`, which is stored as the byte `16 X + P`."""
    return ((x_p >> 4) << (2 * (x_p & 15))) & ONES


def encode(instruction: Instruction) -> int:
    form = FORMATS[instruction.mnemonic]
    word = form.fixed + (FLAGS.index(instruction.flag) << 20)
    for slot, operand in zip(form.slots, instruction.operands, strict=True):
        word |= slot.kinds[operand.kind] | operand.bits << slot.shift
    return word


def _operand(slot: Slot, word: int) -> Operand:
    selector = max(slot.kinds.values())
    kind = next(kind for kind, bits in slot.kinds.items() if word & selector == bits)
    return Operand(kind, word >> slot.shift & (1 << WIDTHS.get(kind, 8)) - 1)


@cache
def decode(word: int) -> Instruction | None:
    """None for a word that no mnemonic assembles to."""
    for mnemonic, form in FORMATS.items():
        operands = tuple(_operand(slot, word) for slot in form.slots)
        for flag in FLAGS if form.has_flag else "-":
            if encode(candidate := Instruction(mnemonic, flag, operands)) == word:
                return candidate
    return None
