"""A timeline of dies and engines, in the Trace Event Format that Perfetto opens."""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from typing import Any, Protocol

from quadring.spec.kernels import decode_uop
from quadring.spec.registers import LoadTarget
from quadring.spec.uop import Opcode, Queue

FILE = "timeline.json"
FORMAT_VERSION = 1

Times = Mapping[tuple[int, Queue], Sequence[tuple[int, int]]]
"""For each die and engine, the cycles in which its UOPs issue and complete, frame after frame."""


class Streams(Protocol):
    """What a die loads, as a bundle holds it."""

    @property
    def queues(self) -> Mapping[Queue, range]: ...

    def entries(self, target: LoadTarget) -> list[int]: ...


def _labels(
    die: Streams, queue: Queue, addresses: range, layers: Mapping[int, str]
) -> Iterator[tuple[str, str]]:
    """The name and the rows of each UOP that issues."""
    words = die.entries(LoadTarget.UOP)
    for uop in (decode_uop(words[address]) for address in addresses):
        if uop["opcode"] != Opcode.JOIN:
            kind = queue if uop["opcode"] == Opcode.EXTERNAL else uop["opcode"]
            name = layers.get(uop["body"].get("tag"), kind.name.lower())
            yield name, f"{uop['row']}:{uop['row'] + uop['rows']}"


def timeline(
    dies: Sequence[Streams],
    layers: Sequence[Mapping[str, Any]],
    times: Times,
    source: str,
    camera_queue: range | None = None,
) -> str:
    """A cycle shows as a microsecond. A UOP that overlaps the one before starts where that ends."""
    events: list[dict[str, Any]] = []
    for (number, queue), spans in sorted(times.items()):
        track = {"pid": number + 1, "tid": 10 * (number + 1) + queue}
        for kind, name in ("process", f"die {number}"), ("thread", queue.name.lower()):
            events.append({"ph": "M", "name": f"{kind}_name", "args": {"name": name}} | track)
        names: dict[int, str] = {}
        for layer in layers:
            if layer["die"] == number and (tag := layer["tag"]) is not None:
                names[tag] = f"one of several layers (tag {tag})" if tag in names else layer["name"]
        from_camera = camera_queue if (number, queue) == (0, Queue.INPUT) else None
        labels = list(
            _labels(dies[number], queue, from_camera or dies[number].queues[queue], names)
        )
        free = 0
        for index, ((issue, done), (name, rows)) in enumerate(zip(spans, cycle(labels))):
            start, free = max(issue, free), max(done, free)
            details = {"frame": index // len(labels), "rows": rows}
            events.append(
                {"ph": "X", "name": name, "ts": start, "dur": free - start, "args": details} | track
            )
    about = {"format_version": FORMAT_VERSION, "source": source, "unit": "a cycle a microsecond"}
    return json.dumps({"traceEvents": events, "otherData": about}, separators=(",", ":")) + "\n"
