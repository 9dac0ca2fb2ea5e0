"""The parts of the manifest that say how a model uses external memory. Others have none of them."""

from dataclasses import asdict
from typing import Any

from quadring.lower import Operation
from quadring.partition import Partition
from quadring.schedule import Schedule
from quadring.schedule.loads import head_starts, peak_words
from quadring.schedule.timeline import predicted_spans
from quadring.spec.machine import WORD_BYTES
from quadring.spec.uop import Queue


def describe_loop(partition: Partition, layer: Operation, die: int) -> dict[str, Any]:
    streaming = partition.streaming
    if not streaming or (layer, die) not in streaming.loops:
        return {}
    loop = streaming.loops[layer, die]
    return {
        "constants": "resident" if layer in streaming.staying else "streamed",
        "chunks": len(loop.chunks),
        "loop_order": loop.order,
        "fetches": [stored.name for stored in layer.inputs if (stored, layer) in streaming.fetched],
    }


def describe_external(partition: Partition, plan: Schedule) -> dict[str, Any]:
    if not partition.streaming:
        return {}
    frame = plan.frame
    fetches = [task for task in frame.tasks if task.queue == Queue.FETCH]
    moved = {
        "fetched_constants": sum(task.words for task in fetches if task.is_constants),
        "fetched_tensors": sum(task.words for task in fetches if not task.is_constants),
        "spilled_tensors": sum(task.words for task in frame.tasks if task.queue == Queue.SPILL),
    }

    (spans,) = predicted_spans(frame, 1)

    def peak_bytes(*, is_late: bool) -> int:
        peaks = []
        for die, loads in plan.loads.items():
            memory = plan.dies[die].memory
            words = peak_words(memory.rings, spans, {} if is_late else head_starts(loads))
            peaks.append(words * WORD_BYTES + len(memory.image))
        return max(peaks, default=0)

    return {
        "external_memory": {
            "port": asdict(frame.port),
            "image_bytes": len(plan.external.image),
            "bytes": plan.external.words * WORD_BYTES,
            "bytes_per_frame": {name: words * WORD_BYTES for name, words in moved.items()},
            "spilled": [area.stored.name for area in frame.areas],
            "live_sram_bytes": {
                "late_loads": peak_bytes(is_late=True),
                "early_loads": peak_bytes(is_late=False),
            },
        }
    }
