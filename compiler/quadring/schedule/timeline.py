"""Predicts when each task runs, from the cost model."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from quadring.lower import cost
from quadring.schedule.tasks import Engine, FrameTasks, Task
from quadring.spec.machine import MAX_DIES
from quadring.spec.packet import PACKET_WORDS
from quadring.spec.uop import Queue

TRANSFER_SETUP_CYCLES = 20
PACKED_GAP_CYCLES = 2
SEND_CYCLES_A_WORD = 1.15
HOP_CYCLES = 27
SETTLING_FRAMES = 8
# One band in the output stage, and two in its queue.
OPEN_BANDS = 3
SUMS_AHEAD = 70


class Span(NamedTuple):
    """A task is issued, lets the next one of its queue issue, and is complete."""

    issue: int
    release: int
    done: int
    next_plan: int = 0  # when the next band can be planned
    next_prefetch: int = 0  # when the shadow parameters are free for it
    open_bands: tuple[int, ...] = (0,) * OPEN_BANDS  # completions of the latest, oldest first


NEVER_RAN = Span(0, 0, 0)


def next_span(task: Task, previous: Span, ready: int = 0) -> Span:
    """When a task runs, after `previous` in its queue and with its waits met at `ready`."""
    operation, rows = task.operation, len(task.rows)
    if operation is None:
        words = task.stored.words(rows) if task.stored else 0
        if task.queue == Queue.INPUT and task.stored and task.stored.folded:
            # A packed band's first upper row yields no word, and each pair of rows has a gap.
            packed = words + task.stored.row_words // 2 + rows * PACKED_GAP_CYCLES
            words = packed if task.stored.packed else 4 * words
        if task.queue == Queue.SEND:
            words = round(words * SEND_CYCLES_A_WORD)
        issue = max(ready, previous.done)
        done = issue + words + TRANSFER_SETUP_CYCLES
        return Span(issue, done, done)

    cycles = operation.cycles(rows)
    if operation.is_kernel:
        issue = max(ready, previous.done)
        done = issue + cycles.feed
        return Span(issue, done, done, done, done)

    planned = previous.next_plan + cycles.plan
    issue = max(ready, previous.release, planned, previous.open_bands[0])
    loaded = max(planned, previous.next_prefetch) + cycles.prefetch
    first_output = max(previous.done - cost.DRAIN_CYCLES, loaded)
    last_output = max(max(first_output, issue) + cycles.output, issue + cycles.feed)
    # The reader runs ahead of the output stage only as far as the FIFO of sums lets it.
    vectors = operation.output.groups * rows * operation.output.width
    lead = cycles.output * SUMS_AHEAD // vectors if vectors > SUMS_AHEAD else last_output
    release = max(issue + cycles.feed + 1, last_output - lead)
    last_group = last_output - max(cycles.feed, cycles.output) // operation.output.groups
    done = last_output + cost.DRAIN_CYCLES
    open_bands = (*previous.open_bands[1:], done)
    return Span(issue, release, done, issue, max(last_group, first_output), open_bands)


def flight_cycles(task: Task, die: int) -> int:
    """From the end of a send or a grant until its last packet is committed on `die`."""
    hops = (die - task.die) % MAX_DIES
    words = min(len(task.rows) * task.stored.row_words, PACKET_WORDS) if task.stored else 0
    return hops * (HOP_CYCLES + words) + words + TRANSFER_SETUP_CYCLES


def unhindered(tasks: Sequence[Task]) -> dict[Task, Span]:
    """One compute queue's frame from cycle 0, if no other queue ever keeps it waiting."""
    spans: dict[Task, Span] = {}
    previous = NEVER_RAN
    for task in tasks:
        local = (spans[d.task].done for d in task.dependencies if d.task in spans)
        previous = spans[task] = next_span(task, previous, max(local, default=0))
    return spans


@dataclass(frozen=True)
class Prediction:
    """Cycles between results in a stream of frames, and from input to result for a lone one."""

    interval: int
    latency: int


def predicted_spans(frame: FrameTasks, frames: int) -> list[dict[Task, Span]]:
    history: list[dict[Task, Span]] = []
    previous: dict[Engine, Span] = defaultdict(lambda: NEVER_RAN)
    for number in range(frames):
        history.append({})
        for task in frame.tasks:
            ready = 0
            for other, frames_back, on_arrival in task.dependencies:
                if frames_back <= number:
                    flight = flight_cycles(other, task.die) if on_arrival else 0
                    ready = max(ready, history[number - frames_back][other].done + flight)
            span = next_span(task, previous[task.engine], ready)
            history[number][task] = previous[task.engine] = span
    return history


def predict(frame: FrameTasks) -> Prediction:
    history = predicted_spans(frame, SETTLING_FRAMES)
    last = [task for task in frame.tasks if task.queue == Queue.OUTPUT][-1]
    ends = [spans[last].done for spans in history]
    return Prediction(round((ends[-1] - ends[2]) / (len(ends) - 3)), ends[0])
