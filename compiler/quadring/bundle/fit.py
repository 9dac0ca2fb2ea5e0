"""Tries partitions and bandings, the fastest first, until one fits the machine."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields, replace
from operator import index
from typing import TypeVar

from quadring.errors import QuadringError
from quadring.lower import Network
from quadring.partition import Dump, Partition, partitions
from quadring.partition.subnet import no_dump
from quadring.schedule import Banding, DoesNotFitError, Schedule, schedule
from quadring.spec.machine import BANKS, WORD_BYTES, Machine

T = TypeVar("T")
RAM_SIZES = tuple(field.name for field in fields(Machine) if field.name != "dies")


def sized_machine(dies: int, sizes: Mapping[str, int]) -> Machine:
    for name in sizes:
        if name not in RAM_SIZES:
            raise QuadringError(f"A machine has no size {name}. Choose {', '.join(RAM_SIZES)}.")
    return Machine(index(dies), **{name: index(size) for name, size in sizes.items()})


def _bandings(first: Banding, level: int) -> list[Banding]:
    """The preferred one, then coarser ones that save UOPs, then finer ones that save SRAM."""
    if level == 0:
        return [replace(first, waves=1)]
    coarser = [replace(first, waves=max(first.waves // factor, 1)) for factor in (2, 4, 16)]
    finer = [Banding(first.waves * factor, 1, first.least_cycles // 4) for factor in (2, 8)]
    return list(dict.fromkeys([first, *coarser, *finer]))


class TooLargeError(QuadringError):
    """`shortfall` says what the nearest miss lacked."""

    def __init__(self, failures: list[DoesNotFitError], machine: Machine, level: int) -> None:
        nearest = min(failures, key=lambda failure: failure.needed / failure.available)
        lack = f"{nearest.needed} {nearest.resource}, and has {nearest.available}"
        if nearest.resource == "bank_depth":
            needed, available = (
                n * BANKS * WORD_BYTES for n in (nearest.needed, nearest.available)
            )
            lack = f"{needed:,} bytes of SRAM, {needed - available:,} more than it has"
        self.shortfall = f"die {nearest.die} needs {lack}"

        remedies = ["a smaller --input-shape", "cutting the graph with --outputs"]
        if machine.dies < Machine().dies:
            remedies.insert(0, f"--dies {Machine().dies}")
        try:
            replace(machine, **{nearest.resource: nearest.needed})
            remedies.insert(0, f"--machine {nearest.resource}={nearest.needed}")
        except QuadringError:
            pass  # No machine is that large.
        advice = ", or ".join(["-O2"] * (level < 2) + remedies)
        super().__init__(f"The model does not fit at -O{level}: {self.shortfall}. Try {advice}.")


def fit(
    network: Network,
    machine: Machine,
    level: int,
    banding: Banding,
    finish: Callable[[Partition, Schedule], T],
    dump: Dump = no_dump,
) -> T:
    """`finish` may refuse a schedule too, with a `DoesNotFitError`."""
    failures: list[DoesNotFitError] = []

    def candidates() -> Iterator[Partition]:
        yield from partitions(network, machine, level, dump)
        if machine.dies > 1 and any(each.resource in ("descriptors", "uops") for each in failures):
            yield from partitions(network, machine, level, dump, by_layers=True)

    for partition in candidates():
        for candidate in _bandings(banding, level):
            try:
                return finish(partition, schedule(network, partition, machine, candidate, dump))
            except DoesNotFitError as failure:
                failures.append(failure)
    raise TooLargeError(failures, machine, level)
