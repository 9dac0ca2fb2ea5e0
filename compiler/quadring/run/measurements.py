"""What the dies' counters and trace pins say of a run in which no frame was aborted."""

from typing import Any

import numpy as np

from quadring.bundle import Bundle
from quadring.profile.timeline import Times
from quadring.run.external_traffic import words_fetched_early
from quadring.run.rtl import RtlMachine
from quadring.spec.activity import ENGINE_TRACE, EXTERNAL_TRACE, EngineActivity
from quadring.spec.machine import LANES, MAX_DIES, WORD_BYTES
from quadring.spec.uop import EXTERNAL_QUEUES, Queue


def layer_profiles(bundle: Bundle, rtl: RtlMachine, frames: int) -> list[dict[str, Any]]:
    """Cycles a frame from the hardware's counters. Layers that share a counter are left out."""
    layers = [layer for layer in bundle.report["layers"] if layer["tag"] is not None]
    keys = [(layer["die"], layer["tag"]) for layer in layers]
    profiles = []
    for layer, key in zip(layers, keys, strict=True):
        if keys.count(key) == 1:
            totals = {name: count / frames for name, count in rtl.layer_totals(*key).items()}
            cycles = totals["cycles"]
            profiles.append(
                {name: layer[name] for name in ("name", "die", "macs", "predicted_cycles")}
                | {"cycles": cycles, "beats": totals["beats"]}
                | {"sram_accesses": totals["accesses"], "gated_cycles": totals["gated"]}
                | {"utilization": layer["macs"] / (cycles * LANES * LANES)}
            )
    return profiles


def _engines(bundle: Bundle) -> list[tuple[int, Queue]]:
    dies = enumerate(bundle.dies)
    return [(number, queue) for number, die in dies for queue, uops in die.queues.items() if uops]


def engine_profiles(bundle: Bundle, rtl: RtlMachine) -> list[dict[str, Any]]:
    """Each engine's cycles since the ring started, by activity."""
    profiles = []
    for die, queue in _engines(bundle):
        cycles = {activity: rtl.activity(die, queue, activity) for activity in EngineActivity}
        busy = sum(count for activity, count in cycles.items() if activity < EngineActivity.WAITING)
        by_name = {activity.name.lower(): count for activity, count in cycles.items()}
        profiles.append(
            {"die": die, "engine": queue.name.lower(), "busy_cycles": busy, "cycles": by_name}
            | {"gated_cycles": rtl.gated_cycles(die, queue)}
        )
    return profiles


def external_bytes_per_frame(bundle: Bundle, rtl: RtlMachine, frames: int, patience: int) -> float:
    """Read and written by all dies. What they have already fetched for later frames is left out."""
    words = 0
    for number, die in enumerate(bundle.dies):
        moved, fetches = rtl.external_counts(number, patience)
        words += moved - words_fetched_early(die, fetches, frames)
    return words * WORD_BYTES / frames


def _trace_pin(die: int, queue: Queue, field: str) -> int:
    if queue not in EXTERNAL_QUEUES:
        return ENGINE_TRACE.pack(**{field: 1 << queue}) << die * ENGINE_TRACE.width
    pin = EXTERNAL_TRACE.pack(**{field: 1 << EXTERNAL_QUEUES.index(queue)})
    return pin << MAX_DIES * ENGINE_TRACE.width + die * EXTERNAL_TRACE.width


def measured_times(bundle: Bundle, trace: np.ndarray) -> Times:
    cycles, pins = trace.T
    times = {}
    for die, queue in _engines(bundle):
        masks = (np.uint64(_trace_pin(die, queue, field)) for field in ("issued", "done"))
        issued, done = (cycles[pins & mask != 0].tolist() for mask in masks)
        times[die, queue] = list(zip(issued, done, strict=False))
    return times
