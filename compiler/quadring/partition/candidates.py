"""The partitioner's passes, in order, for each goal and optimisation level."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf

from quadring.dump import Dump
from quadring.errors import QuadringError
from quadring.lower import Network, Operation
from quadring.partition.anchors import partition_by_anchors
from quadring.partition.calls import split_at_calls
from quadring.partition.costs import SplitCosts
from quadring.partition.fusion import fuse_subnets
from quadring.partition.placement import assign_dies
from quadring.partition.residency import Streaming
from quadring.partition.sharing import share_layers
from quadring.partition.split import Shard, on_die
from quadring.partition.splitting import (
    choice_of,
    choose_alone,
    cut_at_exchanges,
    fuse_splits,
    results_first,
)
from quadring.partition.subnet import Subnet, crossings, describe
from quadring.spec.machine import WORD_BYTES, Machine
from quadring.spec.uop import Queue

GOALS = ("throughput", "latency")
LEVELS = (0, 1, 2)
FIRST_PASS = "calls"
# Tried in turn at -O2: the share of a die's SRAM that its weights may take.
WEIGHT_SHARES = (0.6, 0.4, 0.8, 0.95, 0.25)
# The rest is left to the tensors between subnets.
FUSION_SHARE = 0.5
# Tried in turn: the cycles that it is worth to save a word of each die's SRAM.
WORD_PRICES = (0.0, 0.1, 0.25, 0.5, 1.0, 2.0, 8.0, 64.0)


@dataclass(frozen=True, init=False)
class Partition:
    level: int
    subnets: list[Subnet]
    streams: bool = False  # a pipeline whose dies and calls pass bands on as they make them
    in_step: bool = False  # no pipeline: all dies work on the same layer
    streaming: Streaming | None = None  # what goes through external memory

    def __init__(
        self,
        level: int,
        subnets: list[Subnet],
        dies: Sequence[int] | None = None,
        streams: bool = False,
        in_step: bool = False,
        streaming: Streaming | None = None,
    ) -> None:
        """`dies` puts each subnet whole on one die, in place of its own split."""
        if dies is not None:
            pairs = zip(subnets, dies, strict=True)
            subnets = [replace(subnet, split=on_die(die)) for subnet, die in pairs]
        vars(self).update(
            level=level, subnets=subnets, streams=streams, in_step=in_step, streaming=streaming
        )

    def fused(self, machine: Machine) -> "Partition":
        most_words = inf if self.streams else FUSION_SHARE * machine.sram_words
        return replace(self, subnets=fuse_subnets(self.subnets, most_words))

    @cached_property
    def shards(self) -> dict[Operation, tuple[Shard, ...]]:
        return {op: split.shards(op) for op, split in choice_of(self.subnets).items()}

    @property
    def dies(self) -> list[int]:
        """For each subnet, the die with the largest share of it."""
        return [subnet.split.home for subnet in self.subnets]

    @property
    def die_of(self) -> dict[Operation, int]:
        return {operation: split.home for operation, split in choice_of(self.subnets).items()}

    @property
    def busiest_cycles(self) -> int:
        """A frame's load on the busiest compute engine."""
        return max(self._loads(lambda op, rows: max(op.cycles(rows)[:2])).values(), default=0)

    @property
    def feeding_cycles(self) -> int:
        """The part of that load which nothing overlaps, so that no interval is shorter."""
        return max(self._loads(lambda op, rows: op.cycles(rows).feed).values(), default=0)

    @property
    def computing_dies(self) -> set[int]:
        return set(self._loads(lambda _, rows: rows))

    def _loads(self, cycles: Callable[[Operation, int], int]) -> Counter[int]:
        loads: Counter[int] = Counter()
        for shards in self.shards.values():
            for operation, die, _, rows in shards:
                if operation.queue == Queue.COMPUTE:
                    loads[die] += cycles(operation, rows)
        return loads

    @property
    def stages(self) -> list[list[Operation]]:
        """Bands interleave within a stage, and a stage ends before the next one starts."""
        stages: list[list[Operation]] = []
        for before, subnet in zip([None, *self.subnets], self.subnets, strict=False):
            is_handed_on = before and (before.region, before.split) != (subnet.region, subnet.split)
            if not (self.streams and before and (is_handed_on or subnet.split.dies[1:])):
                stages.append([])
            stages[-1] += subnet.operations
        return stages

    @property
    def boundary_bytes(self) -> int:
        """What one frame carries from subnet to subnet."""
        return sum(t.words(t.height) for t, *_ in crossings(self.subnets)) * WORD_BYTES


def check_goal(goal: str) -> None:
    if goal not in GOALS:
        raise QuadringError(f"There is no goal {goal!r}. Choose {' or '.join(GOALS)}.")


def _anchored(network: Network) -> list[Subnet]:
    return partition_by_anchors(split_at_calls(network))


def _whole_words(subnet: Subnet) -> int:
    outputs = (operation.output for operation in subnet.operations)
    return subnet.constant_words + sum(output.words(output.height) for output in outputs)


def _weight_limits(machine: Machine) -> list[int]:
    return [int(share * machine.sram_words) for share in WEIGHT_SHARES]


def partitions(
    network: Network, machine: Machine, level: int, by_layers: bool = False
) -> Iterator[Partition]:
    """Pipelines of whole subnets, the most promising first.

    -O2 evens out the dies' cycles. The other levels hold whole tensors, so they even out SRAM.
    `by_layers` evens out the number of operations instead, for want of descriptors or UOPs.
    """
    anchored = _anchored(network)
    if by_layers:
        loads = [len(subnet.operations) for subnet in anchored]
    else:
        loads = [subnet.cycles if level == 2 else _whole_words(subnet) for subnet in anchored]
    constants = [subnet.constant_words for subnet in anchored]
    for dies in dict.fromkeys(
        tuple(assign_dies(loads, constants, machine.dies, n)) for n in _weight_limits(machine)
    ):
        placed = [replace(s, split=on_die(die)) for s, die in zip(anchored, dies, strict=True)]
        partition = Partition(level, placed, streams=level == 2)
        yield partition.fused(machine) if level else partition


def shared_partitions(
    network: Network, machine: Machine, loads: Mapping[Operation, int]
) -> Iterator[tuple[Partition, float]]:
    """Pipelines for -O2 in which neighbouring dies may share a layer, with the busiest's cycles."""
    anchored, seen = _anchored(network), []
    for limit in _weight_limits(machine):
        shared = share_layers(anchored, loads, machine.dies, limit)
        if shared and (choice := choice_of(shared[0])) not in seen:
            seen.append(choice)
            yield Partition(LEVELS[-1], shared[0], streams=True).fused(machine), shared[1]


def split_partitions(network: Network, machine: Machine, level: int) -> Iterator[Partition]:
    """With every layer on all dies. Each takes more cycles and less SRAM than the one before.

    Those that cannot fit are left out, but for the last.
    """
    network = results_first(network)
    anchored, costs, seen = _anchored(network), SplitCosts(network, machine), []
    for price in WORD_PRICES:
        subnets = choose_alone(anchored, costs, price)
        if level:
            subnets = fuse_splits(subnets, costs, price)
        choice = choice_of(subnets)
        may_fit = costs.least_words(choice).max() <= machine.sram_words
        if choice not in seen and (may_fit or price == WORD_PRICES[-1]):
            seen.append(choice)
            yield Partition(level, cut_at_exchanges(subnets, costs), in_step=True)


def priced_split(network: Network, machine: Machine, price: float) -> Partition:
    """A split for weights that stream, where `price` stands for what a word costs on the port."""
    network = results_first(network)
    costs = SplitCosts(network, machine)
    subnets = fuse_splits(choose_alone(_anchored(network), costs, price), costs, price)
    return Partition(LEVELS[-1], cut_at_exchanges(subnets, costs), in_step=True)


def dump_partition(network: Network, partition: Partition, dump: Dump) -> None:
    """What each pass left on the way to this partition."""
    regions = split_at_calls(results_first(network) if partition.in_step else network)
    dump(FIRST_PASS, lambda: describe(regions))
    dump("anchors", lambda: describe(partition_by_anchors(regions)))
    dump("fusion", lambda: describe(partition.subnets, is_placed=True))
