"""Random programs over every instruction, and one example of each kind of fault."""

from collections.abc import Iterator
from itertools import product
from random import Random

from quadring.spec.oasm import TCS_WORDS, Csr, Fault, Member, Wake
from quadring.spec.uop import Queue
from quadring.timing import assemble
from quadring.timing.instructions import FORMATS, ONES
from quadring.timing.sequencer import COUNTS, TO_SCHEDULER

CODES = (5, 0xABCDE)
_WRITES = ("AMK", "CHI", "CLO")
_SUBFILES = [
    *product([Csr.DIO], [Member.INV, Member.DIR]),
    *product([Csr.SCP], [Member.COD, Member.CDM]),
    *product([Csr.GAP], Queue),
]
_ABSENT_CSR = 0x12
_OPERATIONS = [name for name, form in FORMATS.items() if len(form.slots) == 3 and name != "AMK"]
_READABLE = [csr.name for csr in Csr if csr not in (*TO_SCHEDULER, Csr.INIT)]
_MEMBERS = ["DIO DIR", "DIO INV", "SCP CDM", "SCP COD", *(f"GAP {queue.name}" for queue in Queue)]

# Every fault traps to a handler that returns at once, so a program outlives its faults.
PROLOGUE = f"""
    CLO P PTR #main
#handler:
    CLO - EHN #handler
    AMK P PTR 2.0 LNK
#main:
    CLO - EHN #handler
    CLO - EXC 0xFFE
    CHI - SCP 0x80000000
    CLO - SCP {CODES[0]}
"""

BAD_OPERANDS = [
    0x18C00000,  # an unassigned form
    0x20600000,  # an unassigned opcode
    0x18D80000,  # AMK with bit 19
    0x18801000,  # CHI with a stray bit
    0x201E0000,  # OPL with a destination
    *assemble("""
        CLO - LED 1
        CSR - $20 WCL
        AMK - TTL $01 PLAY
        CLO - LNK 0
        CHI - PTR 0
        CLO - PTR 0
        AMK H PTR 3.0 1
        CLO - PLAY 3
        AMK - LOAD 2.0 1
        SFS - TTL &00
        SFS - DIO POS
        SFS - SCP TGM
        SFS - GAP &08
        SFS - GAP $01
    """),
]
FAULTS = [
    *((Fault.OPERAND_RANGE, [word]) for word in BAD_OPERANDS),
    *(
        (Fault.REGISTER_RANGE, assemble(f"CLO P STK {TCS_WORDS - 0x21}\n{line}"))
        for line in (
            *("ADD - $21 0 0", "ADD - $20 $21 0", "AMK - TTL $01 $21"),
            *("OPL - $21 0", "OPL - $20 $21"),
        )
    ),
    (Fault.FETCH_RANGE, assemble("CLO P PTR 0x10000")),
    # The low bits of that address are those of a word with a fault of its own.
    (Fault.FETCH_RANGE, assemble(f"CLO P STK {TCS_WORDS}\nCLO P PTR 0x10003\nADD - $21 $21 0")),
    (Fault.FETCH_RANGE, assemble("AMK P PTR 3.0 -100")),
]


def _lines(rng: Random) -> list[str]:
    """Timers are short and jumps go forward, so that a program gets somewhere."""
    pick = rng.choice

    def register() -> str:
        return pick(["$00", "$01", "$02", "$1F", "$20", "$21", "$22", "$FF"])

    def nibble() -> str:
        return f"{rng.randrange(16):X}.{rng.randrange(16):X}"

    def operand() -> str:
        return pick([register(), register(), str(rng.randint(-128, 127))])

    flag, target, constant = pick("-----------P"), register(), rng.getrandbits(32)
    show = pick([f"AMK - TTL $01 {target}", f"AMK - {pick(COUNTS).name} 3.0 {target}"])
    mask, value = pick([nibble(), register()]), pick([nibble(), operand(), pick(_READABLE)])
    plain = pick(["TTL", "TTL", "DIO", "ENABLE", "GAP", "TRIG", "SLAVES"])
    subfile = pick(_MEMBERS)
    timer, idle = rng.randrange(16), ["NOP -"] * rng.randrange(4)
    sources = rng.getrandbits(len(Wake)) | 1 << pick([Wake.TRIGGER, Wake.ISSUED, Wake.ARMED])
    listen = f"CLO - RSM {sources | 1 << Wake.ISSUED}"
    choices = [
        (12, [f"{pick(_OPERATIONS)} - {target} {operand()} {operand()}", show]),
        (4, [f"GLO - {target} {constant}", f"GHI - {target} {constant}"]),
        (1, [f"{pick(['GLO', 'GHI'])} - {target} {constant}", show]),
        (4, [f"CSR - {target} {pick(_READABLE)}", show]),
        (1, [f"OPL - {register()} {operand()}"]),
        (2, [f"{pick(['PLO', 'PHI', 'DIV', 'MOD'])} - {target}", show]),
        (5, [f"AMK {flag} {plain} {mask} {value}"]),
        (3, [pick([f"CHI - {plain} {constant}", f"CLO {flag} {plain} {constant}"])]),
        (2, [f"SFS - {subfile}", f"AMK - {subfile[:3]} {mask} {value}"]),
        (1, [f"GLO - $03 {rng.randrange(7)}", f"SFS - {subfile[:3]} $03"]),
        (1, [f"CLO - INIT {rng.getrandbits(7) & rng.getrandbits(7)}"]),
        (2, [f"AMK - STK {pick(['2.0', '2.0', '3.0', '1.0'])} {rng.randint(-2, 2)}", show]),
        (1, [f"CLO - STK {TCS_WORDS - pick([0x21, 0xFF, 0x100])}", show, show, "AMK - STK 2.0 0"]),
        (2, [f"CLO {flag} TIM {timer}"]),
        (3, [f"AMK - TIM {pick(['2.0', '$01'])} {timer % 8}", *idle, f"CLO H RSM {sources | 4}"]),
        (
            2,
            [listen, f"CLO - TIM {timer % 8}", *idle, pick(["NOP H", f"AMK H TTL {mask} {value}"])],
        ),
        (1, [f"CLO {pick('-H')} RSM {sources}"]),
        (1, [f"AMK - RSM {mask} {value}"]),
        (1, [f"CLO - TIMEOUT {rng.randrange(6)}", f"CLO H RSM {sources & ~1}"]),
        (1, ["SFS - SCP CDM", "CHI - SCP 0x80000000", f"CLO - SCP {pick(CODES)}"]),
        (1, ["SFS - SCP COD", f"CLO - SCP {pick(CODES)}"]),
        (1, [f"AMK P PTR {pick(['3.0', '$01', '$00', '1.0'])} {rng.randint(1, 3)}"]),
        (1, [f"AMK - EXC 2.0 {register()}"]),
    ]
    weights, snippets = zip(*choices, strict=True)
    return list(rng.choices(snippets, weights)[0])


def _write_and_read_back(rng: Random, form: str, csr: int, value: int) -> list[str]:
    """The CSR's halves are shown as counts, which nothing can mask as DIO masks the pins."""
    mask = rng.choice([0, 1, 2, 3, ONES, ONES, rng.getrandbits(32)])
    loads = [f"{op} - $0{r} {n:d}" for r, n in ((2, mask), (3, value)) for op in ("GLO", "GHI")]
    operands = {"AMK": "$02 $03", "SFS": "$03"}.get(form, value)
    return [
        *(loads if form in ("AMK", "SFS") else ()),
        f"{form} - &{csr:02X} {operands}",
        f"CSR - $04 &{csr:02X}",
        "AMK - PLAY 3.0 $04",
        "SHR - $04 $04 16",
        "AMK - PLAY 3.0 $04",
        *(["AMK - EHN $01 1"] if csr == Csr.EHN else ()),
    ]


def csr_programs(rng: Random, words: int) -> Iterator[list[int]]:
    """Every form of write to every CSR but those that would end the program, and to no CSR."""
    prologue, halt = assemble(PROLOGUE), assemble("CLO - EXC 1")
    program = [*prologue]
    plain = [csr for csr in Csr if csr not in (Csr.PTR, Csr.EXC)]
    for csr, member in [*product([*plain, _ABSENT_CSR], [len(Queue)]), *_SUBFILES]:
        value = rng.getrandbits(32)
        for form, written in [("SFS", member), *product(_WRITES, (value, value ^ ONES))]:
            snippet = assemble("\n".join(_write_and_read_back(rng, form, csr, written)))
            if len(program) + len(snippet) >= words:
                yield program + halt
                program = [*prologue]
            program += snippet
    yield program + halt


def random_program(rng: Random, words: int) -> list[int]:
    program = assemble(PROLOGUE)
    while len(program) < words:
        program += assemble("\n".join(_lines(rng)))
        if rng.random() < 0.03:
            program.append(rng.choice([*BAD_OPERANDS, 0, program[-1] ^ 1 << rng.randrange(16, 24)]))
    return program[:words]
