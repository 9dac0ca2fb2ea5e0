"""The OASM instruction words and CSRs. The encodings and cycle counts are those of RTMQ v2."""

from enum import IntEnum

from quadring.spec.layout import Field, layout
from quadring.spec.wires import COPIES

PAUSE_CYCLES = 7
JUMP_CYCLES = 10
SHORTEST_TIMER = 10
TCS_WORDS = 512
GLOBAL_REGISTERS = 0x20
PINS = 32
TRIGGER_CODE_BITS = 20
# From the master's write of `TRIG` to the first instruction of a waiting slave on the same clock.
TRIGGER_CYCLES = 6
GAP_BITS = 16


class OasmForm(IntEnum):
    """Bits 23:20 of an instruction that writes a CSR. `SFS` shares the form of `CHI`."""

    CHI = 0x8
    CLO = 0x9
    CLO_HOLD = 0xA
    CLO_PAUSE = 0xB
    AMK = 0xD
    AMK_HOLD = 0xE
    AMK_PAUSE = 0xF


class Alu(IntEnum):
    """Bits 23:18 of an instruction that writes a register. `GLO` has 0x08 to 0x0B."""

    AND = 0x00
    IAN = 0x01
    BOR = 0x02
    XOR = 0x03
    CSR = 0x04
    GHI = 0x05
    SGN = 0x06
    MULDIV = 0x07
    GLO = 0x08
    ADD = 0x0C
    SUB = 0x0D
    CAD = 0x0E
    CSB = 0x0F
    NEQ = 0x10
    EQU = 0x11
    LST = 0x12
    LSE = 0x13
    SHL = 0x14
    SHR = 0x15
    ROL = 0x16
    SAR = 0x17


class Csr(IntEnum):
    """The sequencer's CSRs. Those from 0x20 are Quadring's own; docs/oasm.md explains them all."""

    PTR = 0x00
    LNK = 0x01
    RSM = 0x02
    EXC = 0x03
    EHN = 0x04
    STK = 0x05
    SCP = 0x0E
    TIM = 0x0F
    TTL = 0x18
    DIO = 0x19
    LOAD = 0x20
    PLAY = 0x21
    AWAIT = 0x22
    DUE = 0x23
    INIT = 0x24
    ENABLE = 0x25
    GAP = 0x26
    TRIG = 0x27
    SLAVES = 0x28
    TIMEOUT = 0x29
    FETCH = 0x2A
    PENDING = 0x2B


class Member(IntEnum):
    """Members of the subfiles: `DIR` and `INV` of `DIO`, `CDM` and `COD` of `SCP`."""

    DIR = 0
    INV = 1
    CDM = 2
    COD = 3


class Wake(IntEnum):
    """Bits of `RSM`: what may end a hold."""

    SOFTWARE = 0
    TRIGGER = 1
    TIMER = 2
    ISSUED = 3
    ARMED = 4


class Fault(IntEnum):
    """Bits of `EXC`."""

    HALT = 0
    LATE_HOLD = 1
    REGISTER_RANGE = 2
    FETCH_RANGE = 4
    TRIGGER_TIMEOUT = 9
    INIT_FAILURE = 10
    OPERAND_RANGE = 11


FAULT_BITS = max(Fault) + 1

INSTRUCTION = layout(
    "oasm_instruction",
    "An instruction word as `AMK` reads it. `CLO` takes its constant from bits 19:0, `CHI` 11:0.",
    Field("value", 8, "the second operand"),
    Field("mask", 8, "the first operand"),
    Field("value_kind_low", 1, "with `value_kind_high`: 0 X.P, 1 signed byte, 2 CSR, 3 register"),
    Field("mask_is_register", 1, "the mask is a register, not an X.P"),
    Field("value_kind_high", 1, "see `value_kind_low`"),
    Field("subfile", 1, "1 in an `SFS`, 0 in an `AMK`"),
    Field("form", 4, "see `OasmForm`"),
    Field("destination", 8, "a CSR or a register"),
)

TRIGGER = layout(
    "trigger",
    "What die 0 tells every other die.",
    Field("code", TRIGGER_CODE_BITS, "the code of the latest trigger"),
    Field("toggle", 1, "changes with each trigger"),
)

TRIGGER_ANSWER = layout(
    "trigger_answer",
    "What each die tells die 0.",
    Field("armed", 1, "it waits for a trigger"),
    Field("heard", 1, "the toggle of the last trigger that has arrived"),
)

SEQUENCER_STATUS = layout(
    "sequencer_status",
    "The `SEQUENCER_STATUS` register.",
    Field("faults", FAULT_BITS, "every `Fault` since the die started; `HALT` if it has stopped"),
    Field("started", 1, "the first instruction has issued"),
    Field("waiting", 1, "it holds, and no timer or time-out is running"),
)

CONSTANTS = {
    "PauseCycles": (PAUSE_CYCLES, "cycles taken by an instruction with the P flag"),
    "JumpCycles": (JUMP_CYCLES, "cycles taken by a jump or a trap"),
    "TcsWords": (TCS_WORDS, "entries of the register file"),
    "GlobalRegisters": (GLOBAL_REGISTERS, "registers that `STK` does not move"),
    "TriggerCodeBits": (TRIGGER_CODE_BITS, "bits in a trigger's code"),
    "TriggerWires": (
        COPIES * TRIGGER.width,
        "the copies of the code, then of the toggle",
    ),
    "AnswerWires": (COPIES * TRIGGER_ANSWER.width, "the copies of a `trigger_answer`"),
    "FaultBits": (FAULT_BITS, "bits of `EXC` in use"),
    "GapBits": (GAP_BITS, "bits in a member of `GAP`"),
}
ENUMS = (OasmForm, Alu, Csr, Member, Wake, Fault)
LAYOUTS = (INSTRUCTION, TRIGGER, TRIGGER_ANSWER, SEQUENCER_STATUS)
