"""The machine's sizes as options, and what to change when a model does not fit them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from operator import index

from quadring.backend.planner import Planner
from quadring.errors import QuadringError
from quadring.schedule import DoesNotFitError
from quadring.spec.machine import ADDRESS_BITS, BANKS, WORD_BYTES, Machine

_DEEPEST_BANK = (1 << ADDRESS_BITS) // BANKS - 1
_MOST_ENLARGEMENTS = 8

LARGEST_DIE_BYTES = BANKS * _DEEPEST_BANK * WORD_BYTES
RAM_SIZES = tuple(field.name for field in fields(Machine) if field.name != "dies")


def sized_machine(dies: int, sizes: Mapping[str, int]) -> Machine:
    for name in sizes:
        if name not in RAM_SIZES:
            raise QuadringError(f"A machine has no size {name}. Choose {', '.join(RAM_SIZES)}.")
    return Machine(index(dies), **{name: index(size) for name, size in sizes.items()})


def shortfall(miss: DoesNotFitError) -> str:
    lack = f"{miss.needed} {miss.resource}, and has {miss.available}"
    if miss.resource == "bank_depth":
        needed, available = (n * BANKS * WORD_BYTES for n in (miss.needed, miss.available))
        lack = f"{needed:,} bytes of SRAM, {needed - available:,} more than it has"
    return f"die {miss.die} needs {lack}"


class TooLargeError(QuadringError):
    """Says what the nearest miss lacked. Each level or machine that it suggests has been tried."""

    def __init__(self, planner: Planner, level: int) -> None:
        machine, most_dies = planner.machine, Machine().dies
        problem, remedies = shortfall(planner.nearest_miss(level)), []
        if level < 2 and planner.first_fit(2):
            remedies.append("-O2")
        larger = _large_enough(planner, level)
        if larger:
            remedies.append(_as_options(larger, machine))
        if machine.dies < most_dies:
            ring = planner.on(replace(machine, dies=most_dies))
            if fitting := ring.machine if ring.first_fit(level) else _large_enough(ring, level):
                remedies.append(_as_options(fitting, machine))

        words = [operation.constant_words for operation in planner.network.operations]
        deepest = LARGEST_DIE_BYTES // WORD_BYTES
        if max(words) > deepest or sum(words) > most_dies * deepest:
            problem += (
                f". Its weights take {sum(words) * WORD_BYTES:,} bytes, {max(words) * WORD_BYTES:,}"
                f" in one layer, and the largest die holds {LARGEST_DIE_BYTES:,}"
            )
            remedies.append("a smaller model")
        else:
            remedies.append("a smaller --input-shape")
        advice = ", or ".join([*remedies, "cutting the graph with --outputs"])
        super().__init__(f"The model does not fit at -O{level}: {problem}. Try {advice}.")


def _large_enough(planner: Planner, level: int) -> Machine | None:
    """Makes up for one shortfall after another, since each can hide the next."""
    for _ in range(_MOST_ENLARGEMENTS):
        machine = _enlarged(planner.machine, planner.misses(level))
        if machine is None:
            return None
        planner = planner.on(machine)
        if planner.first_fit(level):
            return planner.machine
    return None


def _enlarged(machine: Machine, misses: Sequence[DoesNotFitError]) -> Machine | None:
    """For the nearest miss that any machine can make good, or else with all the SRAM there is."""
    for miss in misses:
        with suppress(QuadringError):
            return replace(machine, **{miss.resource: miss.needed})
    # Each subnet has a share of the SRAM, so more of it may lead to another partition.
    if machine.bank_depth < _DEEPEST_BANK and any(m.resource == "bank_depth" for m in misses):
        return replace(machine, bank_depth=_DEEPEST_BANK)
    return None


def _as_options(wanted: Machine, given: Machine) -> str:
    """Whole, because a second `--machine` replaces the first."""
    changed = [name for name in RAM_SIZES if getattr(wanted, name) != getattr(given, name)]
    others = [name for name in RAM_SIZES if getattr(wanted, name) != getattr(Machine(), name)]
    sizes = ",".join(f"{name}={getattr(wanted, name)}" for name in dict.fromkeys(changed + others))
    options = [f"--dies {wanted.dies}"] if wanted.dies != given.dies else []
    if changed:
        options.append(f"--machine {sizes}")
    return " ".join(options)
