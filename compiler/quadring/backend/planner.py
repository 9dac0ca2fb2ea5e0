"""Searches partitions and bandings for a plan that fits the machine, and at -O2 for the fastest."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from quadring.lower import Network
from quadring.partition import LEVELS, Partition, partitions
from quadring.schedule import Banding, DoesNotFitError, Schedule, schedule
from quadring.spec.machine import Machine
from quadring.timing.release import Sequences, frame_programs

# A later candidate has coarser bands or less room for rings, so it must be this much faster.
WORTHWHILE_GAIN = 1.05


@dataclass(frozen=True)
class Plan:
    partition: Partition
    banding: Banding
    schedule: Schedule
    programs: list[list[int]]  # each die's OASM words

    @property
    def interval(self) -> int:
        return self.schedule.prediction.interval


class Planner:
    """Plans each level once. Given a `banding`, it takes the first plan that fits."""

    def __init__(
        self,
        network: Network,
        machine: Machine,
        banding: Banding | None = None,
        sequences: Sequences | None = None,
    ) -> None:
        self.network, self.machine = network, machine
        self._banding, self._sequences = banding, sequences or Sequences()
        self._plans: dict[int, Plan | None] = {}
        self._failures: dict[int, list[DoesNotFitError]] = {level: [] for level in LEVELS}

    def on(self, machine: Machine) -> "Planner":
        return Planner(self.network, machine, self._banding, self._sequences)

    def plan(self, level: int) -> Plan | None:
        """None if nothing fits."""
        if level not in self._plans:
            wants_fastest = level == LEVELS[-1] and self._banding is None
            self._plans[level] = self._fastest(level) if wants_fastest else self.first_fit(level)
        return self._plans[level]

    def misses(self, level: int) -> list[DoesNotFitError]:
        """What each failed attempt lacked, the nearest first."""
        return sorted(self._failures[level], key=lambda failure: failure.needed / failure.available)

    def nearest_miss(self, level: int) -> DoesNotFitError:
        return self.misses(level)[0]

    def first_fit(self, level: int) -> Plan | None:
        return next((p for each in self._partitions(level) for p in self._fitting(each)), None)

    def _fastest(self, level: int) -> Plan | None:
        best = None
        for partition in self._partitions(level):
            plans, previous = self._fitting(partition), None
            while not best or partition.busiest_cycles * WORTHWHILE_GAIN < best.interval:
                plan = next(plans, None)
                if not plan or (previous and plan.interval >= previous.interval):
                    break
                if not best or plan.interval * WORTHWHILE_GAIN < best.interval:
                    best = plan
                previous = plan
        # On a small network, whole tensors can beat any streaming.
        for lower in LEVELS[:level]:
            floor = min(each.feeding_cycles for each in self._partitions(lower))
            other = self.plan(lower) if not best or floor < best.interval else None
            if other and (not best or other.interval < best.interval):
                best = self._adopted(other, level)
        return best

    def _adopted(self, other: Plan, level: int) -> Plan:
        """A lower level's placement and bands, fused if that costs no time."""
        partition = replace(other.partition, level=level)
        fused = self._attempt(partition.fused(self.machine), other.banding)
        if isinstance(fused, Plan) and fused.interval <= other.interval:
            return fused
        return replace(other, partition=partition)

    def _partitions(self, level: int) -> Iterator[Partition]:
        yield from partitions(self.network, self.machine, level)
        lacking = {failure.resource for failure in self._failures[level]}
        if self.machine.dies > 1 and lacking & {"descriptors", "uops"}:
            yield from partitions(self.network, self.machine, level, by_layers=True)

    def _fitting(self, partition: Partition) -> Iterator[Plan]:
        """The preferred banding, then coarser ones that save UOPs or finer ones that save SRAM."""
        first = self._banding or Banding()
        if partition.level == 0:
            first = replace(first, waves=1)
        coarser = [replace(first, waves=max(first.waves // factor, 1)) for factor in (2, 4, 16)]
        finer = [Banding(first.waves * factor, 1, first.least_cycles // 4) for factor in (2, 8)]
        outcome = self._attempt(partition, first)
        if isinstance(outcome, Plan):
            yield outcome
        elif outcome.resource == "descriptors":  # no banding changes those
            return
        elif outcome.resource == "bank_depth":
            if partition.level > 0:
                yield from self._finer(partition, finer)
            return
        for banding in dict.fromkeys(each for each in coarser if each != first):
            outcome = self._attempt(partition, banding)
            if isinstance(outcome, Plan):
                yield outcome
            elif outcome.resource in ("descriptors", "bank_depth"):
                return

    def _finer(self, partition: Partition, bandings: list[Banding]) -> Iterator[Plan]:
        """The first of these that fits, for as long as only SRAM is short."""
        for banding in bandings:
            outcome = self._attempt(partition, banding)
            if isinstance(outcome, Plan):
                yield outcome
            if isinstance(outcome, Plan) or outcome.resource != "bank_depth":
                return

    def _attempt(self, partition: Partition, banding: Banding) -> Plan | DoesNotFitError:
        try:
            scheduled = schedule(self.network, partition, self.machine, banding)
            programs = frame_programs(scheduled.frame, self.machine, self._sequences)
        except DoesNotFitError as failure:
            # Its traceback would keep the whole schedule alive.
            self._failures[partition.level].append(failure.with_traceback(None))
            return failure
        return Plan(partition, banding, scheduled, programs)
