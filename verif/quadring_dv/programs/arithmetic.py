"""Random OASM instructions that check themselves: a wrong value halts the sequencer."""

from random import Random

from quadring.spec.oasm import GLOBAL_REGISTERS, TCS_WORDS, Csr, Member
from quadring.timing import assemble, disassemble
from quadring.timing.instructions import (
    FORMATS,
    ONES,
    WIDTHS,
    Instruction,
    Kind,
    Operand,
    Slot,
    encode,
)
from quadring.timing.sequencer import Sequencer
from quadring_dv.programs.draws import skewed

_INSTRUCTIONS = 14
_CSRS = (Csr.TTL, Csr.DIO)  # which only drive the pins
_MEMBERS = (Member.DIR, Member.INV)
_SIGNATURE, _SCRATCH = "$04", "$05"


def _constant(register: str, value: int) -> list[str]:
    return [f"GLO - {register} {value}", f"GHI - {register} {value}"]


def _operand(rng: Random, slot: Slot, written: list[int]) -> Operand:
    if Kind.MEMBER in slot.kinds:
        return Operand(Kind.MEMBER, rng.choice(_MEMBERS))
    kind = rng.choice(list(slot.kinds))
    if kind == Kind.REGISTER:
        return Operand(kind, rng.choice([0, 1, written[-1], written[-1], *written]))
    if kind == Kind.CSR:
        return Operand(kind, rng.choice(_CSRS))
    return Operand(kind, skewed(rng, 0, (1 << WIDTHS.get(kind, 8)) - 1))


def _instruction(rng: Random, written: list[int]) -> str:
    """A result goes to a new register, which joins `written`, so that none is lost."""
    mnemonic, form = rng.choice(list(FORMATS.items()))
    operands = [_operand(rng, slot, written) for slot in form.slots]
    if mnemonic == "SFS":
        operands[0] = Operand(Kind.CSR, Csr.DIO)
    elif operands and operands[0].kind == Kind.REGISTER and mnemonic not in ("GHI", "OPL"):
        written.append(written[-1] + 1)
        operands[0] = Operand(Kind.REGISTER, written[-1])
    flag = rng.choice("---P") if form.has_flag else "-"
    return disassemble(encode(Instruction(mnemonic, flag, tuple(operands))))


def checked_arithmetic(rng: Random) -> list[str]:
    """Every result is folded into a signature, which must be the one that the model computes."""
    written = [GLOBAL_REGISTERS, GLOBAL_REGISTERS + 1]
    lines = [f"CLO P STK {skewed(rng, 0, TCS_WORDS - written[-1] - _INSTRUCTIONS - 1)}"]
    for register in written:
        lines += _constant(f"${register:02X}", rng.getrandbits(32))
    lines.append("AMK - TTL $01 $20")
    for member in _MEMBERS:
        lines += [f"SFS - DIO {member.name}", "AMK - DIO $01 $21"]
    lines += [_instruction(rng, written) for _ in range(_INSTRUCTIONS)]

    def fold(register: str) -> list[str]:
        return [f"ROL - {_SIGNATURE} {_SIGNATURE} 5", f"ADD - {_SIGNATURE} {_SIGNATURE} {register}"]

    lines.append(f"CSR - {_SIGNATURE} TTL")
    for member in _MEMBERS:
        lines += [f"SFS - DIO {member.name}", f"CSR - {_SCRATCH} DIO", *fold(_SCRATCH)]
    for register in written:
        lines += fold(f"${register:02X}")

    model = Sequencer(assemble("\n".join([*lines, f"AMK - PLAY 3.0 {_SIGNATURE}"])))
    for _ in model.program:
        model.step()
    lines += _constant(_SCRATCH, model.counts[Csr.PLAY] & ONES)
    return [*lines, f"NEQ - {_SCRATCH} {_SCRATCH} {_SIGNATURE}", f"AMK - EXC 1.0 {_SCRATCH}"]
