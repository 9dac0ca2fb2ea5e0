"""One order in which a frame's tasks could run, and rings that are deep enough for it."""

from collections import defaultdict, deque
from random import Random

import numpy as np

from quadring.spec.machine import ROW_BITS
from quadring_dv.programs.draft import Job, Ring, Task
from quadring_dv.programs.draws import chance


def interleave(rng: Random, jobs: list[Job]) -> list[Task]:
    """Every wait will point backwards in this order, which rules out deadlock."""
    pending = [deque(job) for job in jobs]
    written: dict[Ring, set[int]] = defaultdict(set)
    order: list[Task] = []
    # Keeping to the oldest job makes tensors short-lived, and so lets more of them share SRAM.
    tidiness = rng.choice([0, 0.5, 0.9])
    while pending := [job for job in pending if job]:
        ready = [job for job in pending if all(written[r].issuperset(y) for r, y in job[0].reads)]
        task = (ready[0] if chance(rng, tidiness) else rng.choice(ready)).popleft()
        for ring, rows in task.writes:
            written[ring].update(rows)
        order.append(task)
    return order


def size_rings(rng: Random, order: list[Task]) -> None:
    """Often the least depth that works; otherwise any, up to several frames."""
    for ring in dict.fromkeys(ring for task in order for ring, _ in task.writes if not ring.slots):
        height = ring.size.height
        written, last_used = np.zeros(height, int), np.zeros(height, int)
        for position, task in enumerate(order):
            for rows in (rows for each, rows in task.writes if each is ring):
                written[rows] = last_used[rows] = position
            for rows in (rows for each, rows in task.reads if each is ring):
                last_used[rows] = position
        deepest = min(rng.choice([height, 2 * height, 5 * height]) + 2, (1 << ROW_BITS) - 1)
        depths = [d for d in range(1, deepest + 1) if (last_used[:-d] < written[d:]).all()]
        ring.slots = depths[0] if chance(rng, 0.4) else rng.choice(depths)
