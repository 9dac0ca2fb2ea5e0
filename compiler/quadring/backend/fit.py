"""The machine's sizes as options, and what to change when a model does not fit them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from operator import index
from typing import Any

from quadring.backend.planner import Planner
from quadring.backend.streaming import StreamingPlanner
from quadring.errors import QuadringError
from quadring.partition import LEVELS
from quadring.schedule import DoesNotFitError
from quadring.spec.machine import ADDRESS_BITS, BANKS, WORD_BYTES, Machine

_DEEPEST_BANK = (1 << ADDRESS_BITS) // BANKS - 1
_MOST_ENLARGEMENTS = 16

LARGEST_DIE_BYTES = BANKS * _DEEPEST_BANK * WORD_BYTES
RAM_SIZES = tuple(
    field.name for field in fields(Machine) if field.name not in ("dies", "external_memory")
)


def sized_machine(dies: int, sizes: Mapping[str, int], external_memory: bool = False) -> Machine:
    for name in sizes:
        if name not in RAM_SIZES:
            raise QuadringError(f"A machine has no size {name}. Choose {', '.join(RAM_SIZES)}.")
    whole: dict[str, Any] = {name: index(size) for name, size in sizes.items()}
    return Machine(index(dies), external_memory=bool(external_memory), **whole)


def shortfall(miss: DoesNotFitError) -> str:
    lack = f"{miss.needed} {miss.resource}, and has {miss.available}"
    if miss.resource == "bank_depth":
        needed, available = (n * BANKS * WORD_BYTES for n in (miss.needed, miss.available))
        lack = f"{needed:,} bytes of SRAM, {needed - available:,} more than it has"
    return f"die {miss.die} needs {lack}"


class TooLargeError(QuadringError):
    """Says what the nearest miss lacked. Each remedy that it offers has been tried."""

    def __init__(self, planner: Planner, level: int) -> None:
        machine, most_dies = planner.machine, Machine().dies
        self.level, self.machine, self.goal = level, machine, planner.goal
        self._problem, self._settings = shortfall(planner.nearest_miss(level)), []
        if level < 2 and planner.first_fit(2):
            self._settings.append("-O2")
        if larger := _large_enough(planner, level):
            self._settings.append(_as_options(larger, machine))
        if machine.dies < most_dies:
            ring = planner.on(replace(machine, dies=most_dies))
            if fitting := ring.machine if ring.first_fit(level) else _large_enough(ring, level):
                self._settings.append(_as_options(fitting, machine))

        if not machine.external_memory and level == LEVELS[-1] and _streams(planner):
            self._settings.append("--external-memory")

        words = [operation.constant_words for operation in planner.network.operations]
        room = machine.sram_words
        self.weights_fit = machine.external_memory or sum(words) <= machine.dies * room
        if not self.weights_fit:
            self._problem += (
                f". Its weights alone take {sum(words) * WORD_BYTES:,} bytes, "
                f"{max(words) * WORD_BYTES:,} in one layer, and a die holds {room * WORD_BYTES:,}"
            )
        self._can_be_cut = _first_layer_fits(planner, level)
        self.smaller_input: Sequence[int] | None = None

    def __str__(self) -> str:
        remedies = list(self._settings)
        if self.smaller_input:
            shape = ",".join(map(str, self.smaller_input))
            remedies.append(f"a smaller input, with --input-shape {shape}")
        if self._can_be_cut:
            remedies.append("cutting the graph with --outputs")
        advice = ", or ".join(remedies) or "a smaller model"
        return f"The model does not fit at -O{self.level}: {self._problem}. Try {advice}."


def _streams(planner: Planner) -> bool:
    if all(miss.resource != "bank_depth" for miss in planner.misses(LEVELS[-1])):
        return False
    machine = replace(planner.machine, external_memory=True)
    return bool(StreamingPlanner(planner.network, machine).first_fit(LEVELS[-1]))


def _first_layer_fits(planner: Planner, level: int) -> bool:
    network = planner.network
    first = network.operations[0]
    alone = replace(network, operations=(first,), outputs=(first.output,))
    return bool(type(planner)(alone, planner.machine).first_fit(level))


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
            size: dict[str, Any] = {miss.resource: miss.needed}
            return replace(machine, **size)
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
