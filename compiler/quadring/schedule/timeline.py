"""Predicts when each task runs, from the cost model."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from quadring.lower import cost
from quadring.schedule.links import HOP_CYCLES, PACKET_CYCLES, Link, link_cycles, packet_words
from quadring.schedule.tasks import Engine, FrameTasks, Task
from quadring.spec.external import ExternalPort
from quadring.spec.frames import CONTEXTS
from quadring.spec.machine import MAX_DIES, PACKED_PIXELS, WORD_BYTES
from quadring.spec.uop import EXTERNAL_QUEUES, Queue

# A transfer is planned while the one before it runs.
TRANSFER_PLAN_CYCLES = 18
TRANSFER_DRAIN_CYCLES = 6
COMMIT_CYCLES = 30
# Between the scheduler and the port to external memory, each way.
PORT_CYCLES = 10
ADMISSION_CYCLES = 40
PACKED_GAP_CYCLES = 2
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


def _transfer_cycles(task: Task) -> int:
    if task.queue != Queue.INPUT or not task.stored:
        return task.words + TRANSFER_DRAIN_CYCLES
    if task.stored.packed:
        # The band's first upper row yields no word, and each pair of rows has a gap.
        return task.words + task.stored.row_words // 2 + len(task.rows) * PACKED_GAP_CYCLES
    return (
        PACKED_PIXELS * task.words // len(task.groups) if task.stored.folded else task.words
    ) + 1


def next_span(task: Task, previous: Span, ready: int = 0, fetched: int = 0) -> Span:
    """When a task runs, after `previous` in its queue and with its waits met at `ready`.

    If its constants stream, they are in the SRAM at `fetched`.
    """
    operation, rows = task.operation, len(task.rows)
    if operation is None:
        issue = max(ready, previous.done, previous.issue + TRANSFER_PLAN_CYCLES)
        done = issue + _transfer_cycles(task)
        return Span(issue, done, done)

    cycles = operation.cycles(rows)
    if operation.is_kernel:
        issue = max(ready, previous.done)
        done = issue + cycles.feed
        return Span(issue, done, done, done, done)

    planned = max(previous.next_plan, fetched) + cycles.plan
    issue = max(ready, previous.release, planned, previous.open_bands[0])
    loaded = max(planned, previous.next_prefetch) + cycles.prefetch
    first_output = max(previous.done - cost.DRAIN_CYCLES, loaded)
    last_output = max(max(first_output, issue) + cycles.output, issue + cycles.feed)
    # The reader runs ahead of the output stage only as far as the FIFO of sums lets it.
    groups = len(operation.groups_written)
    vectors = groups * rows * operation.output.width
    lead = cycles.output * SUMS_AHEAD // vectors if vectors > SUMS_AHEAD else last_output
    release = max(issue + cycles.feed + 1, last_output - lead)
    last_group = last_output - max(cycles.feed, cycles.output) // groups
    done = last_output + cost.DRAIN_CYCLES
    open_bands = (*previous.open_bands[1:], done)
    return Span(issue, release, done, issue, max(last_group, first_output), open_bands)


def flight_cycles(task: Task, die: int) -> int:
    """From the end of a send or a grant until its last packet is committed on `die`.

    It counts the hops of a full ring, which overstates those that go round a smaller one.
    """
    hops, words = (die - task.die) % MAX_DIES, packet_words(task)
    return hops * (HOP_CYCLES + words) + words + COMMIT_CYCLES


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


def _cross(task: Task, span: Span, links: Sequence[Link]) -> tuple[Span, dict[int, int]]:
    """A send or a grant among the other traffic: its own span, and its arrival on each die.

    A packet leaves a die only once it is whole there, and the sender buffers two.
    """
    dies, cycles, packet = len(links), link_cycles(task), packet_words(task)
    start = stop = span.issue + TRANSFER_DRAIN_CYCLES + packet
    arrivals = {}
    for hops in range(1, 1 + max((die - task.die) % dies for die in task.destinations)):
        if cycles:
            stop = max(stop, links[(task.die + hops - 1) % dies].book(start, cycles))
        if hops == 1:
            done = max(span.done, stop - 2 * (packet + PACKET_CYCLES))
            span = Span(span.issue, done, done)
        start, stop = start + HOP_CYCLES + packet, stop + HOP_CYCLES + packet
        arrivals[(task.die + hops) % dies] = stop + COMMIT_CYCLES
    return span, arrivals


def _through_port(task: Task, previous: Span, ready: int, port: ExternalPort, bus: Link) -> Span:
    """A fetch or a spill, which overlaps its latency with the words of the one before."""
    issue = max(ready, previous.issue + PORT_CYCLES)
    before, after = (port.latency, 0) if task.queue == Queue.FETCH else (0, port.latency)
    start = max(issue + PORT_CYCLES + before, previous.release)
    stop = bus.book(start, port.cycles(task.words * WORD_BYTES))
    return Span(issue, stop, stop + after + PORT_CYCLES)


def predicted_spans(frame: FrameTasks, frames: int) -> list[dict[Task, Span]]:
    links = [Link() for _ in range(1 + max(task.die for task in frame.tasks))]
    buses = [Link() for _ in links]
    history: list[dict[Task, Span]] = []
    ends: list[int] = []
    arrivals: dict[tuple[Task, int], dict[int, int]] = {}
    previous: dict[Engine, Span] = defaultdict(lambda: NEVER_RAN)
    for number in range(frames):
        history.append({})
        for task in frame.tasks:
            # A frame is admitted only once there is a context for it.
            is_held = task.queue == Queue.INPUT and number >= CONTEXTS
            ready = ends[number - CONTEXTS] + ADMISSION_CYCLES if is_held else 0
            if task.release and task.release.frames_back <= number:
                anchor, frames_back, delay = task.release
                ready = history[number - frames_back][anchor].issue + delay
            fetched = 0
            for dependency in task.dependencies:
                other, frames_back, on_arrival = dependency
                if frames_back > number:
                    continue
                if on_arrival:
                    ready = max(ready, arrivals[other, number - frames_back][task.die])
                else:
                    ready = max(ready, history[number - frames_back][other].done)
                if task.prefetch_needs(dependency):
                    fetched = history[number][other].done
            if task.queue in EXTERNAL_QUEUES:
                span = _through_port(
                    task, previous[task.engine], ready, frame.port, buses[task.die]
                )
            else:
                span = next_span(task, previous[task.engine], ready, fetched)
            if task.destinations:
                span, arrivals[task, number] = _cross(task, span, links)
            history[number][task] = previous[task.engine] = span
        ends.append(max(span.done for span in history[number].values()))
    return history


def predict(frame: FrameTasks) -> Prediction:
    history = predicted_spans(frame, SETTLING_FRAMES)
    last = [task for task in frame.tasks if task.queue == Queue.OUTPUT][-1]
    ends = [spans[last].done for spans in history]
    return Prediction(round((ends[-1] - ends[2]) / (len(ends) - 3)), ends[0])
