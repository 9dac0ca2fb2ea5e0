"""The OASM instruction words and CSRs. The encodings and cycle counts are those of RTMQ v2."""

from enum import IntEnum

from quadring.spec.layout import Field, layout

PAUSE_CYCLES = 7
JUMP_CYCLES = 10
SHORTEST_TIMER = 10


class OasmForm(IntEnum):
    """Bits 23:20 of an instruction that writes a CSR."""

    CHI = 0x8
    CLO = 0x9
    CLO_HOLD = 0xA
    CLO_PAUSE = 0xB
    AMK = 0xD
    AMK_HOLD = 0xE
    AMK_PAUSE = 0xF


class Csr(IntEnum):
    """The sequencer's registers. Those from 0x20 count compute UOPs, and can only be added to."""

    PTR = 0x00
    RSM = 0x02
    EXC = 0x03
    TIM = 0x0F
    TTL = 0x18
    LOAD = 0x20
    PLAY = 0x21
    AWAIT = 0x22
    DUE = 0x23


class Wake(IntEnum):
    """Bits of `RSM`: what may end a hold."""

    TIMER = 2
    ISSUED = 3


INSTRUCTION = layout(
    "oasm_instruction",
    "An instruction word as `AMK` reads it. `CLO` takes its constant from bits 19:0, `CHI` 11:0.",
    Field("value", 8, "the second operand"),
    Field("mask", 8, "the first operand"),
    Field("value_kind_low", 1, "with `value_kind_high`: 0 X.P, 1 signed byte, 2 CSR, 3 register"),
    Field("mask_is_register", 1, "the mask is a register, not an X.P"),
    Field("value_kind_high", 1, "see `value_kind_low`"),
    Field("subfile", 1, "0 in an `AMK`"),
    Field("form", 4, "see `OasmForm`"),
    Field("destination", 8, "see `Csr`"),
)

CONSTANTS = {
    "PauseCycles": (PAUSE_CYCLES, "cycles taken by an instruction with the P flag"),
    "JumpCycles": (JUMP_CYCLES, "cycles taken by a jump"),
}
ENUMS = (OasmForm, Csr, Wake)
LAYOUTS = (INSTRUCTION,)
