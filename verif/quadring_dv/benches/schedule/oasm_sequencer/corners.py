"""Short programs for what random ones seldom show. The model says what each should do."""

from collections.abc import Iterator

from quadring.timing import assemble

from .programs import PROLOGUE

_MARK, _HALT = "AMK - PLAY 3.0 1", "CLO - EXC 1"
_SHOW_FAULTS = ["NOP -", "CSR - $04 EXC", "AMK - PLAY 3.0 $04"]
_TIMED_TRIGGER = ["CLO - TIMEOUT 12", "CLO H RSM 2", _MARK]
_FAIL = ["CLO - INIT 3", "NOP -", "NOP -", _MARK]

ENGINES = 1  # so that `_FAIL` raises a fault
_PROGRAMS = [
    # A read of EXC clears it, unless the instruction is refused.
    [*_FAIL, *_SHOW_FAULTS, *_SHOW_FAULTS],
    [PROLOGUE, *_FAIL, "AMK - LNK $01 EXC", *_SHOW_FAULTS, *_SHOW_FAULTS],
    # A handler takes no further trap until it writes EHN.
    ["CLO - EHN 6", "CLO - EXC 0xFFE", *_FAIL, "CLO - TTL 1", "CHI - EHN 0", *_FAIL],
    # Reset leaves no trigger. A die's own code is one, but only once the match is enabled.
    [
        *["SFS - SCP CDM", "CHI - SCP 0x80000000", *_TIMED_TRIGGER],
        *["CLO - SCP 0", *_TIMED_TRIGGER],
        *["SFS - SCP COD", "CHI - SCP 0", *_TIMED_TRIGGER],
        *["CLO - SCP 0", *_TIMED_TRIGGER],
        *["SFS - SCP CDM", "CHI - SCP 0", "SFS - SCP COD", "CLO - SCP 0", *_TIMED_TRIGGER],
    ],
    # A wait for the slaves times out, and a wake-up ends one hold only.
    [
        *["CLO - SLAVES 2", "CLO - TIMEOUT 12", "CLO H RSM 16", _MARK],
        *["CLO - RSM 3", "NOP H", _MARK, "NOP H", _MARK],
    ],
    # Only a load starts the timer, and only a write to RSM changes what a hold listens to.
    [
        *["CLO - RSM 4", "CLO - TIM 12", "NOP -", "CHI - TIM 0", "AMK - TIM 1.0 1", "NOP H", _MARK],
        *["CLO - TIM 3", "NOP -", "CLO H TTL 0", _MARK],
        *["CLO - TIM 3", "NOP -", "AMK H RSM 8.0 0", _MARK],
    ],
    # Members just outside each subfile, and one of a CSR that has none.
    [PROLOGUE]
    + [
        line
        for csr in ("GAP", "DIO", "SCP", "TTL")
        for member in (0, 1, 2, 3, 8, 16)
        for line in (f"GLO - $03 {member}", f"SFS - {csr} $03", _MARK)
    ],
]
_NEARLY_VALID = ["CSR - $04 TTL", "GHI - $04 0", "OPL - $02 $03", "SFS - GAP COMPUTE"]


def corner_programs() -> Iterator[list[int]]:
    for lines in _PROGRAMS:
        yield assemble("\n".join([*lines, _HALT]))

    # Each bit that tells an instruction from an unassigned word, flipped alone.
    program = assemble(PROLOGUE)
    for word in assemble("\n".join(_NEARLY_VALID)):
        for bit in range(8, 20):
            program += [word ^ 1 << bit, *assemble(_MARK)]
    yield program + assemble(_HALT)
