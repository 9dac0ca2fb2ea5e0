"""Estimates of what a choice of splits costs in cycles and in SRAM, quick enough to search with."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from typing import NamedTuple

import numpy as np

from quadring.lower import Network, Operation, Stored
from quadring.lower.boxes import Box
from quadring.partition import traffic
from quadring.partition.split import Shard, Split
from quadring.spec.machine import WORD_BYTES, Machine
from quadring.spec.packet import PACKET_WORDS
from quadring.spec.uop import Queue

Choice = Mapping[Operation, Split]

# For a message to leave, go round the ring and wake its reader, besides its words.
EXCHANGE_CYCLES = 200
# The share of that wait, and of the busiest link's time, that the bands around it do not hide.
EXPOSED = 0.15
# Buffers come and go, so only what one has beyond this share of the SRAM is priced.
FREE_BUFFER_SHARE = 1 / 8


class Cost(NamedTuple):
    cycles: float
    words: float

    def at(self, price: float) -> float:
        """With `price` cycles for each word of a die's SRAM."""
        return self.cycles + price * self.words


class SplitCosts:
    def __init__(self, network: Network, machine: Machine) -> None:
        self.network, self.machine = network, machine
        self.maker = {operation.output: operation for operation in network.operations}
        self.readers: dict[Stored, list[Operation]] = defaultdict(list)
        self.tensors: dict[Operation, tuple[Stored, ...]] = {}
        for operation in network.operations:
            self.tensors[operation] = (*operation.inputs, operation.output)
            for stored in operation.inputs:
                self.readers[stored].append(operation)
        self.shards, self.of_layer = cache(self._shards), cache(self._of_layer)
        self._holdings, self._of_tensor = cache(self._holdings_of), cache(self._exchange)

    @staticmethod
    def _shards(operation: Operation, split: Split) -> tuple[Shard, ...]:
        return split.shards(operation)

    def _of_layer(self, operation: Operation, split: Split) -> Cost:
        shards = self.shards(operation, split)
        bands = [shard.operation.cycles(len(shard.rows)) for shard in shards]
        words = [shard.operation.constant_words for shard in shards]
        # Other layers can even out what falls on some dies only, but seldom all of it.
        return Cost(
            max(max(band.feed, band.output) for band in bands),
            (max(words) + sum(words) / self.machine.dies) / 2,
        )

    def _splits_at(self, stored: Stored, choice: Choice) -> tuple[Split | None, ...]:
        """Its maker's, which the input lacks, and then its readers'."""
        made_by = choice[self.maker[stored]] if stored in self.maker else None
        return made_by, *(choice[reader] for reader in self.readers[stored])

    def _holdings_of(
        self, stored: Stored, splits: tuple[Split | None, ...]
    ) -> tuple[traffic.Holdings, traffic.Holdings]:
        """What each die makes and needs. The tail and the results take theirs a band at a time."""
        whole = Box(range(stored.height), range(stored.groups))
        makers = (
            traffic.made(self.shards(self.maker[stored], splits[0])) if splits[0] else {0: whole}
        )
        readers = (
            shard
            for reader, split in zip(self.readers[stored], splits[1:], strict=True)
            for shard in self.shards(reader, split)
            if reader.queue == Queue.COMPUTE
        )
        return makers, traffic.needed(stored, readers)

    def _buffers(self, stored: Stored, splits: tuple[Split | None, ...]) -> dict[int, int]:
        makers, needs = self._holdings(stored, splits)
        boxes = needs if stored is self.network.input else traffic.held(makers, needs)
        return {die: box.area * stored.row_words for die, box in boxes.items()}

    def _exchange(self, stored: Stored, splits: tuple[Split | None, ...]) -> Cost:
        dies, links = self.machine.dies, [0] * self.machine.dies
        packet = 0
        for (source, box), targets in traffic.messages(*self._holdings(stored, splits)).items():
            packet = max(packet, min(len(box.rows) * stored.row_words, PACKET_WORDS))
            for hop in range(max((target - source) % dies for target in targets)):
                links[(source + hop) % dies] += box.area * stored.row_words
        wait = packet and EXCHANGE_CYCLES + dies * packet + max(links)
        maker = self.maker.get(stored)
        cover = self.of_layer(maker, splits[0]).cycles if maker else 0
        free = FREE_BUFFER_SHARE * self.machine.sram_words
        return Cost(
            max(EXPOSED * wait, wait - cover / 2),
            max(max(self._buffers(stored, splits).values(), default=0) - free, 0),
        )

    def around(self, operations: Iterable[Operation], choice: Choice, price: float) -> float:
        """The part of the whole cost that these operations' splits bear on."""
        total = 0.0
        tensors: dict[Stored, None] = {}
        for operation in operations:
            total += self.of_layer(operation, choice[operation]).at(price)
            tensors |= dict.fromkeys(self.tensors[operation])
        exchanges = (self._of_tensor(each, self._splits_at(each, choice)) for each in tensors)
        return total + sum(cost.at(price) for cost in exchanges)

    def is_exchanged(self, stored: Stored, reader: Operation, choice: Choice) -> bool:
        maker = self.maker[stored]
        needs = traffic.needed(stored, self.shards(reader, choice[reader]))
        return bool(traffic.messages(traffic.made(self.shards(maker, choice[maker])), needs))

    def least_words(self, choice: Choice) -> np.ndarray:
        """Each die's constants, and the most that its buffers hold during any one layer."""
        operations = self.network.operations
        place = {operation: index for index, operation in enumerate(operations)}
        alive = np.zeros((len(operations), self.machine.dies), int)
        constants: list[dict[bytes, int]] = [{} for _ in range(self.machine.dies)]
        for stored in (self.network.input, *self.maker):
            users = [
                place[each] for each in (self.maker.get(stored), *self.readers[stored]) if each
            ]
            for die, words in self._buffers(stored, self._splits_at(stored, choice)).items():
                alive[min(users) : max(users) + 1, die] += words
        for operation in operations:
            for shard in self.shards(operation, choice[operation]):
                constants[shard.die] |= {each: len(each) for each in shard.operation.constants}
        return alive.max(axis=0) + [sum(each.values()) // WORD_BYTES for each in constants]
