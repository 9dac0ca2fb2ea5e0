"""Gives the constants and the rings their addresses, and the views their descriptors."""

from collections import Counter
from random import Random

from quadring.spec.machine import WORD_BYTES, Machine
from quadring_dv.programs.draft import Constant, DoesNotFit, Ring, Task, View
from quadring_dv.programs.draws import chance

_TRIES = 50


def overlap(first: range, second: range) -> bool:
    return first.start < second.stop and second.start < first.stop


def place_constants(rng: Random, tasks: list[Task]) -> dict[Constant, int]:
    """Of one die, end to end from address 0. The largest goes first, to push the others up."""
    runs = list(dict.fromkeys(each for task in tasks for each in task.constants.values()))
    rng.shuffle(runs)
    runs.sort(key=lambda run: len(run.data) < 1 << 20)
    addresses, end = {}, 0
    for run in runs:
        addresses[run], end = end, end + len(run.data) // WORD_BYTES
    return addresses


def lifetimes(order: list[Task]) -> dict[Ring, range]:
    """Positions in the order. The rings come in the order of their first writes."""
    spans: dict[Ring, range] = {}
    for position, task in enumerate(order):
        for ring, _ in (*task.reads, *task.writes):
            spans[ring] = range(spans[ring].start if ring in spans else position, position + 1)
    return spans


def place_rings(rng: Random, spans: dict[Ring, range], free: range) -> None:
    """Of one die: at either end of the free words, against or across another ring, or anywhere."""
    placed: list[Ring] = []
    for ring in spans:
        length = len(ring.words)
        live = [other for other in placed if overlap(spans[other], spans[ring])]
        dead = [other for other in placed if other not in live]
        for _ in range(_TRIES):
            bases = [free.start, free.stop - length, rng.randint(0, free.stop)]
            if placed:
                neighbour = rng.choice(placed).words
                bases += [neighbour.stop, neighbour.start - length]
            if dead and chance(rng, 0.5):
                under = rng.choice(dead).words
                bases = [under.start, rng.randrange(under.start - length + 1, under.stop)]
            ring.base = rng.choice(bases)
            is_inside = free.start <= ring.base <= free.stop - length
            if is_inside and not any(overlap(ring.words, other.words) for other in live):
                break
        else:
            raise DoesNotFit
        placed.append(ring)


class DescriptorTables:
    """Views that one field names get consecutive numbers, which are the same on all their dies."""

    def __init__(self, rng: Random, order: list[Task], machine: Machine) -> None:
        self.views: list[dict[int, View]] = [{} for _ in range(machine.dies)]
        self.numbers: dict[tuple[View, ...], int] = {}
        runs = list(dict.fromkeys(run for task in order for run in task.views.values()))
        # A long table is slow to load.
        needed = max(Counter(view.ring.die for run in runs for view in run).values())
        entries = min(
            rng.choice([needed + 8, needed + 8, machine.descriptors]), machine.descriptors
        )
        for run in sorted(runs, key=len, reverse=True):
            dies = [view.ring.die for view in run]
            places = [(die, dies[:at].count(die)) for at, die in enumerate(dies)]
            firsts = [
                first
                for first in range(entries - places[-1][1])
                if not any(first + offset in self.views[die] for die, offset in places)
            ]
            if not firsts:
                raise DoesNotFit
            self.numbers[run] = first = rng.choice(
                [firsts[0], firsts[-1], *rng.choices(firsts, k=6)]
            )
            for (die, offset), view in zip(places, run, strict=True):
                self.views[die][first + offset] = view
