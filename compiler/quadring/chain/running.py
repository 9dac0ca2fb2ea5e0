"""Takes a batch through a chain's steps. The dies hold one part at a time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from quadring.chain.contents import Chain, Part
from quadring.onnx_import.members import file_feed
from quadring.quantize.samples import Entry
from quadring.run.inputs import Batch, Inputs
from quadring.run.results import Frame, Run, describe_frame

# Frames pass each part this many at a time, so that memory does not grow with a run.
FRAMES_PER_LOAD = 32
_TOTALS = ("deadline_misses", "link_retries")
_SETTINGS = ("format_version", "on", "camera", "checked", "multipliers", "link_errors")
_SIZES = ("ram_bytes_per_die", "ram_check_bytes_per_die")

PartRunner = Callable[[Part, Batch], Run]


@dataclass
class _Trip:
    """One frame on its way. Its cycles add up those of its parts."""

    frame: Frame
    values: dict[str, np.ndarray]

    def note(self, result: Frame, offset: int) -> None:
        self.values |= result.outputs
        self.frame = replace(self.frame, status=result.status, cause=result.cause, die=result.die)
        if result.start_cycle is not None and result.end_cycle is not None:
            start = (self.frame.start_cycle or 0) + offset + result.start_cycle
            end = (self.frame.end_cycle or 0) + offset + result.end_cycle
            self.frame = replace(self.frame, start_cycle=start, end_cycle=end)


def _trips(chain: Chain, inputs: Inputs) -> Iterator[_Trip]:
    for name, entry, given in zip(inputs.names, inputs.entries, inputs.given(), strict=True):
        assert isinstance(given, np.ndarray)  # there is no camera
        frame = Frame(
            name=name,
            path=entry.path,
            position=entry.position,
            status="completed",
            cause=None,
            outputs={},
            start_cycle=None,
            end_cycle=None,
        )
        yield _Trip(frame, file_feed(chain.input.name, given, chain.input.members))


def _batch(part: Part, trips: Sequence[_Trip]) -> Batch:
    """Its messages name the user's inputs."""
    entries = [Entry(part.feed(trip.values), trip.frame.origin) for trip in trips]
    batch = Batch(part.bundle, part.interface, entries, camera=None)
    batch.names = [entry.origin for entry in entries]
    return batch


def outputs_of(chain: Chain, values: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {name: np.asarray(values[name], np.float32) for name in chain.output_names}


def _report(chain: Chain, runs: Sequence[list[Run]], frames: Sequence[Frame]) -> dict[str, Any]:
    reports = [run.report for each in runs for run in each]
    return {
        **{key: reports[0][key] for key in (*_SETTINGS, *_SIZES)},
        **{key: chain.report[key] for key in ("macs", "predicted_interval", "predicted_latency")},
        **{key: sum(report[key] for report in reports) for key in _TOTALS},
        "frames": [describe_frame(frame) for frame in frames],
        "sequencer_faults": [fault for report in reports for fault in report["sequencer_faults"]],
        "loads": len(reports),
        "parts": [{"layers": each[0].report.get("layers", []) if each else []} for each in runs],
        "profile": {},
    }


def run_chain(
    chain: Chain,
    inputs: Inputs,
    run_part: PartRunner,
    on_frame: Callable[[Frame], None],
    keep_outputs: bool,
) -> Run:
    """A frame that one part aborts goes through no later step."""
    runs: list[list[Run]] = [[] for _ in chain.parts]
    offsets, frames, trips = [0] * len(runs), [], _trips(chain, inputs)
    while group := list(islice(trips, FRAMES_PER_LOAD)):
        numbers = iter(range(len(runs)))
        for step in chain.steps:
            going = [trip for trip in group if trip.frame.status == "completed"]
            if not isinstance(step, Part):
                for trip in going:
                    trip.values |= step.run(trip.values)
            elif going:
                number, run = next(numbers), run_part(step, _batch(step, going))
                for trip, result in zip(going, run.frames, strict=True):
                    trip.note(result, offsets[number])
                offsets[number] += run.frames[-1].end_cycle or 0
                runs[number].append(replace(run, frames=(), profile={}))
        for trip in group:
            is_whole = trip.frame.status == "completed"
            frame = replace(trip.frame, outputs=outputs_of(chain, trip.values) if is_whole else {})
            on_frame(frame)
            frames.append(frame if keep_outputs else trip.frame)
    warnings = dict.fromkeys([*inputs.warnings, *(w for e in runs for r in e for w in r.warnings)])
    return Run(frames=tuple(frames), warnings=tuple(warnings), report=_report(chain, runs, frames))
