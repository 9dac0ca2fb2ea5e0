"""Cuts the list of subnets into one run for each die, so that the slowest die is fastest."""

from collections.abc import Sequence

import numpy as np

from quadring.partition.anchors import Subnet


def place(subnets: Sequence[Subnet], dies: int, constant_words: int) -> list[int]:
    """The die of each subnet. Every die gets one if there are enough.

    No die's weights exceed `constant_words`; if no cut manages that, the excess is least.
    """
    cycles = [subnet.cycles for subnet in subnets]
    words = [sum(op.constant_words for op in subnet.operations) for subnet in subnets]
    cycles_before, words_before = np.cumsum([0, *cycles]), np.cumsum([0, *words])
    count = len(subnets)

    # best[n] is the cost of the worst die, with the cuts, when the dies so far take n subnets.
    best = np.array([0.0] + [np.inf] * count)
    starts = []
    for _ in range(min(dies, count)):
        following, start = np.full(count + 1, np.inf), np.zeros(count + 1, int)
        for stop in range(1, count + 1):
            excess = np.maximum(words_before[stop] - words_before[:stop] - constant_words, 0)
            cost = excess * float(cycles_before[-1]) + cycles_before[stop] - cycles_before[:stop]
            worst = np.maximum(best[:stop], cost)
            start[stop] = np.argmin(worst)
            following[stop] = worst[start[stop]]
        best = following
        starts.append(start)

    placement, stop = [0] * count, count
    for die, start in reversed(list(enumerate(starts))):
        placement[start[stop] : stop] = [die] * (stop - start[stop])
        stop = int(start[stop])
    return placement
