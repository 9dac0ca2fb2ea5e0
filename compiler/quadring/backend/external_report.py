"""The parts of the manifest that say how a model uses external memory. Others have none of them."""

from dataclasses import asdict
from typing import Any

from quadring.lower import Operation
from quadring.partition import Partition
from quadring.schedule import Schedule
from quadring.schedule.loads import peak_words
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

    def peak_bytes(*, is_late: bool) -> int:
        peaks = (
            peak_words(frame, die, loads, is_late=is_late) * WORD_BYTES
            + len(plan.dies[die].memory.image)
            for die, loads in plan.loads.items()
        )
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
