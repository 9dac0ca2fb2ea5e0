"""Chooses what stays in the SRAM, what streams from external memory, and what spills to it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cache

import numpy as np

from quadring.lower import Network, Operation, Stored
from quadring.partition import traffic
from quadring.partition.loops import Loop, plan_loop
from quadring.partition.split import Shard
from quadring.spec.external import ExternalPort
from quadring.spec.machine import Machine
from quadring.spec.uop import Queue

# The share of the room left over that constants may keep. The rest lets loads start early.
STAYING_SHARE = 0.5
# What it costs to wait for a tensor that was spilled just before, as words on the port.
TURNAROUND_WORDS = 1000

Read = tuple[Stored, Operation | None]
"""A tensor and one of its readers. None stands for the result port."""


@dataclass(frozen=True)
class Streaming:
    port: ExternalPort
    fetched: Set[Read]  # these take the tensor from external memory, and so it is spilled
    loops: Mapping[tuple[Operation, int], Loop]  # by layer and die
    staying: Set[Operation]  # layers whose constants the host loads into the SRAM
    band_words: int
    room: int  # the words of a die that loads may fill ahead of their use


class _Residency:
    """Estimates each die's SRAM during each layer, for a choice of fetched reads."""

    def __init__(
        self,
        network: Network,
        shards: Mapping[Operation, Sequence[Shard]],
        machine: Machine,
        band_words: int,
    ) -> None:
        self.shards, self.machine, self.band_words = shards, machine, band_words
        self.image, self.fetched = network.input, set[Read]()
        self.layers = [operation for operation in shards if operation.queue == Queue.COMPUTE]
        self.maker = {operation.output: operation for operation in self.layers}
        self.made_at = {op.output: at for at, op in enumerate(self.layers)} | {self.image: 0}
        self.readers: dict[Stored, dict[Operation | None, int]] = defaultdict(dict)
        for at, operation in enumerate(self.layers):
            for stored in operation.inputs:
                self.readers[stored][operation] = at
        sinks: list[Read] = [(stored, None) for stored in network.outputs]
        sinks += [(t, op) for op in shards if op.queue != Queue.COMPUTE for t in op.inputs]
        for stored, sink in sinks:
            if stored in self.made_at:
                self.readers[stored][sink] = self._drained(stored)
        # Only a die with layers has a program that can release fetches.
        dies = {shard.die for operation in self.layers for shard in shards[operation]}
        self.sinks_can_fetch = machine.dies - 1 in dies
        self._loop, self._held = cache(self._plan_loop), cache(self._held_words)

    def _drained(self, stored: Stored) -> int:
        """The layer during which the tail or the result port is done with a tensor."""
        at, cycles = self.made_at[stored], 2.0 * stored.words(stored.height)
        while cycles > 0 and at + 1 < len(self.layers):
            at += 1
            cycles -= self.layers[at].frame_cycles() / self.machine.dies
        return at

    def _kept_for(self, stored: Stored, fetched: Set[Read]) -> tuple[Operation | None, ...]:
        return tuple(reader for reader in self.readers[stored] if (stored, reader) not in fetched)

    def _held_words(self, stored: Stored, readers: tuple[Operation | None, ...]) -> np.ndarray:
        words = np.zeros((len(self.layers), self.machine.dies), int)
        if readers or not self.readers[stored]:
            computing = (op for op in readers if op and op.queue == Queue.COMPUTE)
            needs = traffic.needed(stored, (s for op in computing for s in self.shards[op]))
            made = traffic.made(self.shards[self.maker[stored]]) if stored in self.maker else {}
            first = self.made_at[stored]
            last = max((self.readers[stored][reader] for reader in readers), default=first)
            for die, box in traffic.held(made, needs).items():
                words[first : last + 1, die] = box.area * stored.row_words
        return words

    def _plan_loop(
        self, layer: Operation, inputs: frozenset[Stored], stages_output: bool
    ) -> dict[int, Loop]:
        sizes = self.machine.sram_words, self.band_words
        return {
            s.die: plan_loop(layer, s, inputs, stages_output, *sizes) for s in self.shards[layer]
        }

    def loops(self, layer: Operation, fetched: Set[Read]) -> dict[int, Loop]:
        inputs = frozenset(stored for stored in layer.inputs if (stored, layer) in fetched)
        is_kept = self._kept_for(layer.output, fetched) or not self.readers[layer.output]
        return self._loop(layer, inputs, not is_kept)

    def usage(self, fetched: Set[Read]) -> np.ndarray:
        """Words as `[layer, die]`, with the larger of what the layers on either side overlap."""
        own, before, after = np.zeros((3, len(self.layers) + 2, self.machine.dies), int)
        for at, layer in enumerate(self.layers, 1):
            for die, loop in self.loops(layer, fetched).items():
                own[at, die] = loop.words
                before[at, die], after[at, die] = loop.words_before, loop.words_after
        held = sum(self._held(stored, self._kept_for(stored, fetched)) for stored in self.made_at)
        return held + own[1:-1] + np.maximum(before[2:], after[:-2])

    def _evictions(self, at: int) -> list[set[Read]]:
        """Each frees a tensor during that layer, by fetching it for its readers from then on."""
        found = []
        for stored, made in self.made_at.items():
            kept = self._kept_for(stored, self.fetched) if made <= at else ()
            later = {reader for reader in kept if self.readers[stored][reader] >= at}
            has_sink = any(not reader or reader.queue != Queue.COMPUTE for reader in later)
            if later and (self.sinks_can_fetch or not has_sink):
                found.append({(stored, reader) for reader in later})
        return found

    def _traffic(self, reads: Set[Read]) -> float:
        """What fetching these too adds to the busiest die's port."""
        (stored,) = {stored for stored, _ in reads}
        words = stored.words(stored.height) / self.machine.dies
        is_spilled = any((stored, reader) in self.fetched for reader in self.readers[stored])
        total = 0.0 if is_spilled else words
        for _, reader in reads:
            total += self._held(stored, (reader,)).max()
            total += TURNAROUND_WORDS * (self.readers[stored][reader] <= self.made_at[stored] + 1)
        return total + 1

    def evict_until(self, budget: int) -> None:
        """Relieves the fullest layer, by whatever frees the most for the least traffic."""

        def excess(fetched: Set[Read]) -> np.ndarray:
            return np.maximum(self.usage(fetched).max(axis=1) - budget, 0)

        is_open = np.ones(len(self.layers), bool)
        while (over := excess(self.fetched) * is_open).any():
            at = int(over.argmax())
            gains = []
            for reads in self._evictions(at):
                after = excess(self.fetched | reads) * is_open
                if after[at] < over[at]:
                    gains.append(((over.sum() - after.sum()) / self._traffic(reads), reads))
            if gains:
                self.fetched |= max(gains, key=lambda each: each[0])[1]
            else:
                is_open[at] = False

    def staying(self, room: float) -> set[Operation]:
        """The constants that have the least work to hide behind, for as long as there is room."""
        chosen, used = set(), np.zeros(self.machine.dies, int)
        for layer in sorted(
            self.layers, key=lambda op: op.frame_cycles() / (op.constant_words + 1)
        ):
            words = used.copy()
            for shard in self.shards[layer]:
                words[shard.die] += shard.operation.constant_words
            if words.max() <= room:
                chosen.add(layer)
                used = words
        return chosen


def plan_streaming(
    network: Network,
    shards: Mapping[Operation, Sequence[Shard]],
    machine: Machine,
    port: ExternalPort,
    budget: int,
    band_words: int,
) -> Streaming:
    """For layers in the order of `shards`, so that no die should need more than `budget` words."""
    residency = _Residency(network, shards, machine, band_words)
    residency.evict_until(budget)
    fetched = residency.fetched
    loops = {
        (layer, die): loop
        for layer in residency.layers
        for die, loop in residency.loops(layer, fetched).items()
    }
    spare = budget - residency.usage(fetched).max(initial=0)
    staying = residency.staying(max(STAYING_SHARE * spare, 0))
    staying |= {operation for operation in shards if operation.queue != Queue.COMPUTE}
    return Streaming(port, fetched, loops, staying, band_words, budget)
