"""Says what each queue of a stuck ring waits for, and who should have provided it."""

from collections.abc import Iterator

from quadring.run.diagnosis.program import Engine, Program
from quadring.run.model import UopRun
from quadring.spec.uop import Opcode, Queue

_MOST_LINES = 8
_SELF_RELIANT = (Queue.COMPUTE, Queue.TAIL, Queue.FETCH, Queue.SPILL)


def explain_hang(program: Program, frames: int) -> list[str]:
    """Within the first `frames` frames. Causes come first, then the queues that they hold up."""
    causes: list[str] = []
    effects: list[str] = []
    for engine in program.issuing:
        name = f"The {engine[1].name.lower()} queue of die {engine[0]}"
        run = program.nth(engine, program.completed[engine])
        if run.frame >= frames:
            continue
        if program.completed[engine] < program.issued[engine]:
            # The other engines also wait for whichever UOP or host gives or takes their words.
            lines = causes if engine[1] in _SELF_RELIANT else effects
            lines.append(f"{name} never completes {program.describe(run)}.")
        else:
            waits = list(_waits(program, engine, run))
            if unmet := [(wait, by) for wait, by in waits if not program.has_completed(by)]:
                wait, by = unmet[0]
                effects.append(
                    f"{name} waits at UOP {run.address} for {wait}. That should be raised by "
                    f"{program.describe(by)}, which has not completed."
                )
            else:
                causes.append(f"{name} does not issue {program.describe(run)}.")
                for wait, by in waits:
                    causes[-1] += (
                        f" It waits for {wait}. That should have been raised by "
                        f"{program.describe(by)}, which has completed."
                    )
    lines = causes + effects
    more = len(lines) - _MOST_LINES
    return lines[:_MOST_LINES] + ([f"{more} more queues wait."] if more > 0 else [])


def _waits(program: Program, engine: Engine, run: UopRun) -> Iterator[tuple[str, UopRun]]:
    """Those of the UOP and of the JOINs before it, each with the UOP that meets it."""
    uops, first = program.uops[run.die], run.address
    start = program.bundle.dies[run.die].queues[engine[1]].start
    while first > start and uops[first - 1]["opcode"] == Opcode.JOIN:
        first -= 1
    for wait in (uop[name] for uop in uops[first : run.address + 1] for name in ("wait0", "wait1")):
        frame = run.frame - wait["frames_back"]
        raisers = [
            (step, UopRun(die, address, frame))
            for die, address, step in _signals(program, run.die, wait["counter"])
            if step >= wait["step"]
        ]
        if wait["enable"] and frame >= 0 and raisers:
            yield f"counter {wait['counter']} to reach step {wait['step']}", min(raisers)[1]


def _signals(program: Program, target: int, counter: int) -> Iterator[tuple[int, int, int]]:
    """The die, address and step of each UOP that raises this counter on the target die."""
    for (die, _), addresses in program.issuing.items():
        for address in addresses:
            uop = program.uops[die][address]
            signals = [uop["signal"]] if die == target else []
            if uop["opcode"] in (Opcode.SEND, Opcode.GRANT) and uop["body"]["dies"] >> target & 1:
                signals.append(uop["body"]["remote_signal"])
            for signal in signals:
                if signal["enable"] and signal["counter"] == counter:
                    yield die, address, signal["step"]
