"""Chooses each subnet's split when all dies work on the same layer, and fuses away exchanges."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from quadring.lower import Network, Operation, Stored
from quadring.partition.costs import Choice, SplitCosts
from quadring.partition.split import Split, even_splits
from quadring.partition.subnet import Subnet
from quadring.spec.uop import Queue

# Lengths of the runs that fusion tries. A long one can gain where each of its parts would lose.
RUN_LENGTHS = (1, 2, 3, 5, 8, 13)
MOST_ROUNDS = 3


def results_first(network: Network) -> Network:
    """Each result's layers run as soon as they can, so that it leaves while the others are made."""
    maker = {operation.output: operation for operation in network.operations}

    def ancestors(stored: Stored) -> set[Operation]:
        found, wanted = set(), {stored}
        for operation in reversed(network.operations):
            if operation.output in wanted:
                found.add(operation)
                wanted.update(operation.inputs)
        return found

    ends = [stored for stored, operation in maker.items() if operation.queue != Queue.COMPUTE]
    trees = sorted(map(ancestors, dict.fromkeys([*ends, *network.outputs])), key=len)

    def turn(operation: Operation) -> int:
        return next((at for at, tree in enumerate(trees) if operation in tree), len(trees))

    return replace(network, operations=tuple(sorted(network.operations, key=turn)))


def _options(operations: Sequence[Operation], dies: int) -> list[Split]:
    return [split for split in even_splits(dies) if all(map(split.suits, operations))]


def choose_alone(subnets: Sequence[Subnet], costs: SplitCosts, price: float) -> list[Subnet]:
    """Each takes the split that is best for its own layers, whatever that makes the links carry."""

    def best(subnet: Subnet) -> Split:
        return min(
            _options(subnet.operations, costs.machine.dies),
            key=lambda split: sum(costs.of_layer(op, split).at(price) for op in subnet.operations),
        )

    return [replace(subnet, split=best(subnet)) for subnet in subnets]


def choice_of(subnets: Sequence[Subnet]) -> dict[Operation, Split]:
    return {operation: subnet.split for subnet in subnets for operation in subnet.operations}


def _runs(subnets: Sequence[Subnet]) -> Iterator[list[Operation]]:
    for length in RUN_LENGTHS:
        for first in range(0, len(subnets) - length + 1, 1 + length // 4):
            yield [op for subnet in subnets[first : first + length] for op in subnet.operations]


def fuse_splits(subnets: Sequence[Subnet], costs: SplitCosts, price: float) -> list[Subnet]:
    """Gives a run of subnets one split wherever the exchanges that this saves are worth more."""
    choice = choice_of(subnets)
    runs = [(run, _options(run, costs.machine.dies)) for run in _runs(subnets)]
    for _ in range(MOST_ROUNDS):
        before = dict(choice)
        for run, options in runs:
            best, least = {op: choice[op] for op in run}, costs.around(run, choice, price)
            for split in options:
                choice |= (trial := dict.fromkeys(run, split))
                if trial != best and (cost := costs.around(run, choice, price)) < least:
                    best, least = trial, cost
            choice |= best
        if choice == before:
            break

    fused: list[Subnet] = []
    for subnet in subnets:
        split, operations = choice[subnet.operations[0]], subnet.operations
        if fused and (fused[-1].region, fused[-1].split) == (subnet.region, split):
            operations = fused.pop().operations + operations
        fused.append(Subnet(operations, subnet.region, split))
    return fused


def cut_at_exchanges(subnets: Sequence[Subnet], costs: SplitCosts) -> list[Subnet]:
    """A layer that needs another die's part of its subnet's tensor, such as a halo, starts anew."""
    choice: Choice = choice_of(subnets)
    parts = []
    for subnet in subnets:
        run: dict[Stored, Operation] = {}
        for operation in subnet.operations:
            inner = (stored for stored in operation.inputs if stored in run)
            if any(costs.is_exchanged(stored, operation, choice) for stored in inner):
                parts.append(replace(subnet, operations=tuple(run.values())))
                run = {}
            run[operation.output] = operation
        parts.append(replace(subnet, operations=tuple(run.values())))
    return parts
