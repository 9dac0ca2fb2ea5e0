"""The partitioner's passes, in order, for each optimisation level."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain

from quadring.dump import Dump
from quadring.lower import Network, Operation
from quadring.partition.anchors import partition_by_anchors
from quadring.partition.calls import split_at_calls
from quadring.partition.fusion import fuse_subnets
from quadring.partition.placement import assign_dies
from quadring.partition.subnet import Subnet, crossings, describe
from quadring.spec.machine import WORD_BYTES, Machine
from quadring.spec.uop import Queue

LEVELS = (0, 1, 2)
FIRST_PASS = "calls"
# Tried in turn at -O2: the share of a die's SRAM that its weights may take.
WEIGHT_SHARES = (0.6, 0.4, 0.8, 0.95, 0.25)
# The rest is left to the tensors between subnets.
FUSION_SHARE = 0.5


@dataclass(frozen=True)
class Partition:
    level: int
    subnets: list[Subnet]
    dies: list[int]
    streams: bool  # bands of all subnets interleave

    def fused(self, machine: Machine) -> "Partition":
        subnets, dies = fuse_subnets(
            self.subnets, self.dies, int(FUSION_SHARE * machine.sram_words)
        )
        return replace(self, subnets=subnets, dies=dies)

    @property
    def busiest_cycles(self) -> int:
        """A frame's load on the busiest compute engine."""
        return self._most_on_a_die(Operation.frame_cycles)

    @property
    def feeding_cycles(self) -> int:
        """The part of that load which nothing overlaps, so that no interval is shorter."""
        return self._most_on_a_die(lambda operation: operation.cycles(operation.output.height).feed)

    def _most_on_a_die(self, cycles: Callable[[Operation], int]) -> int:
        loads = dict.fromkeys(self.dies, 0)
        for operation, die in self.die_of.items():
            loads[die] += cycles(operation) if operation.queue == Queue.COMPUTE else 0
        return max(loads.values())

    @property
    def die_of(self) -> dict[Operation, int]:
        placed = zip(self.subnets, self.dies, strict=True)
        return {operation: die for subnet, die in placed for operation in subnet.operations}

    @property
    def stages(self) -> list[tuple[Operation, ...]]:
        """Bands interleave within a stage, and a stage ends before the next one starts."""
        stages = [subnet.operations for subnet in self.subnets]
        return [tuple(chain(*stages))] if self.streams else stages

    @property
    def boundary_bytes(self) -> int:
        """What one frame carries from subnet to subnet."""
        return sum(t.words(t.height) for t, *_ in crossings(self.subnets)) * WORD_BYTES


def _whole_words(subnet: Subnet) -> int:
    outputs = (operation.output for operation in subnet.operations)
    return subnet.constant_words + sum(output.words(output.height) for output in outputs)


def partitions(
    network: Network, machine: Machine, level: int, by_layers: bool = False
) -> Iterator[Partition]:
    """Candidates, the most promising first.

    -O2 evens out the dies' cycles. The other levels hold whole tensors, so they even out SRAM.
    `by_layers` evens out the number of operations instead, for want of descriptors or UOPs.
    """
    anchored = partition_by_anchors(split_at_calls(network))
    if by_layers:
        loads = [len(subnet.operations) for subnet in anchored]
    else:
        loads = [subnet.cycles if level == 2 else _whole_words(subnet) for subnet in anchored]
    constants = [subnet.constant_words for subnet in anchored]
    limits = [int(share * machine.sram_words) for share in WEIGHT_SHARES]
    for dies in dict.fromkeys(
        tuple(assign_dies(loads, constants, machine.dies, n)) for n in limits
    ):
        partition = Partition(level, anchored, list(dies), streams=level == 2)
        yield partition.fused(machine) if level else partition


def dump_partition(network: Network, partition: Partition, dump: Dump) -> None:
    """What each pass left on the way to this partition."""
    regions = split_at_calls(network)
    dump(FIRST_PASS, lambda: describe(regions))
    dump("anchors", lambda: describe(partition_by_anchors(regions)))
    dump("fusion", lambda: describe(partition.subnets, partition.dies))
