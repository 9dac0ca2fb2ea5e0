"""Random OASM programs that release a frame's compute UOPs, and hold the engines up on the way."""

from random import Random
from typing import NamedTuple

from quadring.spec.oasm import SHORTEST_TIMER, TRIGGER_CODE_BITS, Csr, Wake
from quadring.spec.uop import CORE_QUEUES, Queue
from quadring.timing import assemble
from quadring.timing.sequencer import COMPUTE_COUNTS
from quadring_dv.programs.arithmetic import checked_arithmetic
from quadring_dv.programs.draws import chance, skewed

_AMOUNT, _ROUNDS, _MASK = "$02", "$03", "$06"


class Meeting(NamedTuple):
    """Die 0 starts each frame of the slaves, which have a bit each, with a trigger."""

    slaves: int
    code: int


def release_programs(rng: Random, engines: list[list[Queue]], uops: list[int]) -> list[list[int]]:
    """For each die, from its queues that have UOPs and the number of its compute UOPs."""
    slaves = sum(1 << die for die in range(1, len(uops)) if uops[die] and chance(rng, 0.3))
    meeting = Meeting(slaves if uops[0] else 0, rng.getrandbits(TRIGGER_CODE_BITS))
    return [
        _program(rng, queues, count, _meet(die, meeting))
        for die, (queues, count) in enumerate(zip(engines, uops, strict=True))
    ]


def _hold(wake: Wake) -> str:
    return f"CLO H RSM {1 << wake}"


def _meet(die: int, meeting: Meeting) -> list[str]:
    slaves, code = meeting
    if die == 0 and slaves:
        return [f"CLO - SLAVES {slaves}", _hold(Wake.ARMED), f"CLO - TRIG {code}"]
    if slaves >> die & 1:
        return ["SFS - SCP CDM", f"CHI - SCP {1 << 31}", f"CLO - SCP {code}", _hold(Wake.TRIGGER)]
    return []


def _add(rng: Random, count: Csr, amount: int) -> list[str]:
    """At once, in a subroutine, or one at a time in a loop."""
    add = f"AMK - {count.name} 3.0"
    ways = [
        [f"GLO - {_AMOUNT} {amount}", f"{add} {_AMOUNT}"],
        [f"GLO - {_AMOUNT} {amount}", f"CLO P PTR #add_{count.name}"],
        [
            f"GLO - {_ROUNDS} {amount}",
            f"{add} 1",
            f"SUB - {_ROUNDS} {_ROUNDS} 1",
            f"NEQ - {_MASK} {_ROUNDS} 0",
            f"AMK P PTR {_MASK} -3",
        ],
    ]
    return rng.choice(ways + [[f"{add} {amount}"]] * (3 if amount < 128 else 0))


def _hindrance(rng: Random, queues: list[Queue], engines: int) -> list[str]:
    delay = [f"CLO - TIM {skewed(rng, SHORTEST_TIMER, 300)}", _hold(Wake.TIMER)]
    gap = [f"SFS - GAP {rng.choice(queues).name}", f"CLO - GAP {skewed(rng, 0, 100)}"]
    pause = [f"CLO - ENABLE {engines & rng.getrandbits(len(CORE_QUEUES))}", *delay]
    return rng.choice([delay, gap, [*pause, f"CLO - ENABLE {engines}"]])


def _program(rng: Random, queues: list[Queue], uops: int, meeting: list[str]) -> list[int]:
    """The four counts rise in any order. It holds for no UOP that it has yet to release."""
    engines = sum(1 << queue for queue in queues)
    lines = [f"CLO - INIT {engines}", *meeting, *checked_arithmetic(rng)]
    if not uops:
        return assemble("\n".join([*lines, "CLO H RSM 0"]))

    counts, has_held = dict.fromkeys(COMPUTE_COUNTS, 0), False
    hindering, holding = rng.choice([0, 0.1, 0.3]), rng.choice([0, 0.2, 0.6])
    while behind := [count for count in COMPUTE_COUNTS if counts[count] < uops]:
        count = rng.choice(behind)
        amount = skewed(rng, 1, uops - counts[count])
        counts[count] += amount
        lines += _add(rng, count, amount)
        if counts[Csr.AWAIT] <= min(counts[Csr.LOAD], counts[Csr.PLAY]) and chance(rng, holding):
            lines.append(_hold(Wake.ISSUED))
            has_held = True
        if chance(rng, hindering):
            lines += _hindrance(rng, queues, engines)
    if not has_held:
        lines.append(_hold(Wake.ISSUED))
    lines.append("CLO P PTR 0")
    for count in COMPUTE_COUNTS:
        lines += [f"#add_{count.name}:", f"AMK - {count.name} 3.0 {_AMOUNT}", "AMK P PTR 2.0 LNK"]
    return assemble("\n".join(lines))
