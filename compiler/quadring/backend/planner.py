"""Searches partitions and bandings for a plan that fits the machine, and at -O2 for the best."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from math import inf

from quadring.lower import Network
from quadring.partition import (
    GOALS,
    LEVELS,
    Partition,
    partitions,
    shared_partitions,
    split_partitions,
)
from quadring.schedule import Banding, DoesNotFitError, Schedule, banded_loads, schedule
from quadring.spec.external import ExternalPort
from quadring.spec.machine import Machine
from quadring.spec.uop import Queue
from quadring.timing.loads import place_loads
from quadring.timing.release import Sequences, frame_programs

# A later pipeline has coarser bands or less room for rings, so it must be this much faster.
WORTHWHILE_GAIN = 1.01
# Sharing a layer costs only traffic, so much less will do.
SHARING_GAIN = 1.002
# Tried in turn, for taller bands in the layers that gain from them.
TALLER_OVERHEADS = (0.15, 0.05, 0.0)
# A pipeline gives way to a split only if that is this much faster, since a split needs more UOPs.
SPLITTING_GAIN = 1.05
# Among plans for latency, the interval counts this much, and so does having no room for a camera.
INTERVAL_WEIGHT = 0.25
NO_CAMERA_PENALTY = 1.01


@dataclass(frozen=True)
class Plan:
    partition: Partition
    banding: Banding
    schedule: Schedule
    programs: list[list[int]]  # each die's OASM words

    @property
    def interval(self) -> int:
        return self.schedule.prediction.interval

    @property
    def takes_camera(self) -> bool:
        return bool(self.schedule.dies[0].camera_uops)

    def beats(self, other: "Plan | None", gain: float) -> bool:
        """It is that much faster, and does not give up the camera for it."""
        if other is None:
            return True
        return self.interval * gain < other.interval and self.takes_camera >= other.takes_camera


def _coarser(banding: Banding) -> list[Banding]:
    waves = dict.fromkeys(max(banding.waves // factor, 1) for factor in (2, 4, 16))
    return [replace(banding, waves=count) for count in waves if count != banding.waves]


class Planner:
    """Plans each level once. Given a `banding`, it takes the first plan that fits."""

    def __init__(
        self,
        network: Network,
        machine: Machine,
        banding: Banding | None = None,
        sequences: Sequences | None = None,
        goal: str = GOALS[0],
        port: ExternalPort | None = None,
    ) -> None:
        self.port = port or ExternalPort()
        self.network, self.machine, self.goal = network, machine, goal
        self._banding, self._sequences = banding, sequences or Sequences()
        self._plans: dict[int, Plan | None] = {}
        self._failures: dict[int, list[DoesNotFitError]] = {level: [] for level in LEVELS}

    def on(self, machine: Machine) -> "Planner":
        settings = self._banding, self._sequences, self.goal, self.port
        return type(self)(self.network, machine, *settings)

    def plan(self, level: int) -> Plan | None:
        """None if nothing fits."""
        if level not in self._plans:
            if level < LEVELS[-1] or self._banding:
                self._plans[level] = self.first_fit(level)
            else:
                self._plans[level] = self._soonest() if self.goal == "latency" else self._fastest()
        return self._plans[level]

    def misses(self, level: int) -> list[DoesNotFitError]:
        """What each failed attempt lacked, the nearest first."""
        return sorted(self._failures[level], key=lambda failure: failure.needed / failure.available)

    def nearest_miss(self, level: int) -> DoesNotFitError:
        return self.misses(level)[0]

    def partitions(self, level: int) -> Iterator[Partition]:
        """Either goal falls back on the other's kind of plan."""
        if self.goal == "latency":
            return chain(self._splits(level), self._pipelines(level))
        return chain(self._pipelines(level), self._splits(level) if level == LEVELS[-1] else ())

    def first_fit(self, level: int) -> Plan | None:
        return next((p for each in self.partitions(level) for p in self._fitting(each)), None)

    def first_pipeline(self, level: int) -> Plan | None:
        return next((p for each in self._pipelines(level) for p in self._fitting(each)), None)

    def _soonest(self) -> Plan | None:
        def cost(plan: Plan) -> float:
            cycles = plan.schedule.prediction.latency + INTERVAL_WEIGHT * plan.interval
            return cycles if plan.takes_camera else cycles * NO_CAMERA_PENALTY

        def better(*plans: Plan | None) -> Plan | None:
            return min(filter(None, plans), key=cost, default=None)

        best, level = None, LEVELS[-1]
        for partition in self._splits(level):
            if best and (1 + INTERVAL_WEIGHT) * partition.busiest_cycles >= cost(best):
                break
            best = better(best, next(self._fitting(partition), None))
        # A pipeline overlaps its layers with the input, which counts most in a shallow network.
        return better(best, self.first_pipeline(level))

    def _fastest(self) -> Plan | None:
        best, level = None, LEVELS[-1]
        for partition in self._pipelines(level):
            plans, previous = self._fitting(partition), None
            while not best or partition.busiest_cycles * WORTHWHILE_GAIN < best.interval:
                plan = next(plans, None)
                if not plan or (previous and plan.interval >= previous.interval):
                    break
                if plan.beats(best, WORTHWHILE_GAIN):
                    best = plan
                previous = plan
        if self.machine.dies > 1:
            best = self._with_splits(self._with_shared_layers(best))
        # On a small network, whole tensors can beat any streaming.
        for simpler in LEVELS[:level]:
            floor = min(each.feeding_cycles for each in self._pipelines(simpler))
            other = self.plan(simpler) if not best or floor < best.interval else None
            if other and (not best or other.interval < best.interval):
                best = self._adopted(other, level)
        return best

    def _with_shared_layers(self, best: Plan | None) -> Plan | None:
        """`best`, or a faster pipeline whose cuts lie inside layers."""
        first = Banding()
        for banding in (first, *(replace(first, most_overhead=n) for n in TALLER_OVERHEADS)):
            gain = SHARING_GAIN if banding == first else WORTHWHILE_GAIN
            loads = banded_loads(self.network, banding)
            for partition, busiest in shared_partitions(self.network, self.machine, loads):
                if (not best or busiest * gain < best.interval) and self._suits_user(partition):
                    plan = self._attempt(partition, banding)
                    best = plan if isinstance(plan, Plan) and plan.beats(best, gain) else best
        return best

    def _with_splits(self, best: Plan | None) -> Plan | None:
        """`best`, or a faster plan with every layer on all dies, as when weights crowd one die."""
        pipeline, to_beat = best, best.interval / SPLITTING_GAIN if best else inf
        work = sum(op.frame_cycles() for op in self.network.operations if op.queue == Queue.COMPUTE)
        for partition in self._splits(LEVELS[-1]) if work / self.machine.dies < to_beat else ():
            if partition.busiest_cycles >= to_beat:
                break
            plan = next(self._fitting(partition), None)
            if plan and plan.interval < to_beat and plan.beats(pipeline, SPLITTING_GAIN):
                best, to_beat = plan, plan.interval
        return best

    def _adopted(self, other: Plan, level: int) -> Plan:
        """A lower level's placement and bands, fused if that costs no time."""
        partition = replace(other.partition, level=level)
        fused = self._attempt(partition.fused(self.machine), other.banding)
        if isinstance(fused, Plan) and fused.interval <= other.interval:
            return fused
        return replace(other, partition=partition)

    def _suits_user(self, partition: Partition) -> bool:
        """A die without layers has no frames, and so cannot run the user's sequences."""
        return self._sequences.before.dies | self._sequences.after.dies <= partition.computing_dies

    def _splits(self, level: int) -> Iterator[Partition]:
        if self.machine.dies > 1:
            yield from filter(self._suits_user, split_partitions(self.network, self.machine, level))

    def _pipelines(self, level: int) -> Iterator[Partition]:
        yield from partitions(self.network, self.machine, level)
        lacking = {failure.resource for failure in self._failures[level]}
        if self.machine.dies > 1 and lacking & {"descriptors", "uops"}:
            yield from partitions(self.network, self.machine, level, by_layers=True)

    def _fitting(self, partition: Partition) -> Iterator[Plan]:
        """The preferred banding, then coarser ones that save UOPs or finer ones that save SRAM."""
        first = self._banding or Banding()
        if partition.level == 0:
            first = replace(first, waves=1)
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
        for banding in _coarser(first):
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
            scheduled = schedule(self.network, partition, self.machine, banding, place=place_loads)
            programs = frame_programs(
                scheduled.frame, self.machine, self._sequences, scheduled.loads
            )
        except DoesNotFitError as failure:
            # Its traceback would keep the whole schedule alive.
            self._failures[partition.level].append(failure.with_traceback(None))
            return failure
        return Plan(partition, banding, scheduled, programs)
