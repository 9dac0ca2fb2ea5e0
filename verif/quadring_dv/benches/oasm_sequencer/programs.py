"""Random instructions that the sequencer has, and one of each kind that it lacks."""

from random import Random

from quadring.run.model.sequencer import COUNTS
from quadring.spec.oasm import INSTRUCTION, Csr, OasmForm, Wake
from quadring.timing.instructions import add, chi, clo, nop, set_bits

WAKE_SOURCES = 1 << Wake.TIMER | 1 << Wake.ISSUED
LOAD_MASK, ADD_MASK = 0x20, 0x30
REGISTER_VALUE = {"value_kind_high": 1, "value_kind_low": 1}


def amk(csr: int, flag: str = "-", /, **operands: int) -> int:
    return nop(flag) | INSTRUCTION.pack(destination=csr, **operands)


FAULTS = {
    "register instruction": INSTRUCTION.pack(destination=Csr.TTL, form=2),
    "unassigned form": INSTRUCTION.pack(destination=Csr.TTL, form=0xC),
    "subfile select": INSTRUCTION.pack(destination=Csr.TTL, form=OasmForm.CHI, subfile=1),
    "AMK with bit 19": amk(Csr.TTL, subfile=1),
    "mask register": amk(Csr.TTL, mask_is_register=1, mask=2),
    "value register": amk(Csr.TTL, value=2, **REGISTER_VALUE),
    "CSR operand": amk(Csr.TTL, value_kind_high=1),
    "unknown CSR": amk(Csr.DUE + 1, mask=ADD_MASK),
    "CHI of PTR": chi(Csr.PTR, 0),
    "jump without P": clo(Csr.PTR, 0),
    "jump with H": add(Csr.PTR, 1, "H"),
    "CLO of a count": clo(Csr.PLAY, 3),
    "load of a count": amk(Csr.LOAD, mask=LOAD_MASK),
    "jump past the RAM": clo(Csr.PTR, 1 << 16, "P"),
    "jump before the RAM": add(Csr.PTR, -100, "P"),
}


def enable(*sources: Wake, flag: str = "-") -> int:
    return set_bits(Csr.RSM, WAKE_SOURCES, sum(1 << source for source in sources), flag)


def random_instruction(rng: Random, words: int) -> int:
    """Timers are mostly short and jumps mostly forward, so that a program gets somewhere."""
    flag, byte, constant = rng.choice("------HP"), rng.getrandbits(8), rng.getrandbits(32)
    ones = {"mask_is_register": 1, "mask": 1}
    mask = rng.choice([{"mask": rng.getrandbits(8)}, ones, ones | {"mask": 0}])
    value = rng.choice(
        [
            {"value": byte},
            {"value": byte, "value_kind_low": 1},
            {"value": byte & 1} | REGISTER_VALUE,
        ]
    )
    flags = rng.choice([Csr.TTL, Csr.TTL, Csr.EXC])
    sources = rng.choice([[Wake.ISSUED], [Wake.TIMER], list(Wake), list(Wake)])
    choices = {
        "nop": rng.choice([0, nop(flag), amk(Csr.PTR, flag, mask=0x10, **value)]),
        "constant": rng.choice([chi(flags, constant), clo(flags, constant, flag)]),
        "masked": amk(flags, flag, **mask, **value),
        "count": amk(rng.choice(COUNTS), flag, **rng.choice([{"mask": ADD_MASK}, ones]), **value),
        "enable": enable(*sources, flag=flag),
        "any enable": amk(Csr.RSM, **mask, **value),
        "timer": clo(Csr.TIM, rng.randrange(20), flag),
        "timer arithmetic": amk(Csr.TIM, flag, mask=byte & 0x30, value=byte & 15, value_kind_low=1),
        "timer top": chi(Csr.TIM, rng.choice([0, 0, constant])),
        "jump": rng.choice(
            [
                add(Csr.PTR, rng.randint(2, 4), "P"),
                clo(Csr.PTR, rng.randrange(words), "P"),
                amk(Csr.PTR, "P", mask=LOAD_MASK, value=rng.randrange(words), value_kind_low=1),
            ]
        ),
    }
    (word,) = rng.choices(list(choices.values()), weights=(3, 3, 4, 6, 2, 1, 4, 2, 1, 1))
    return word
