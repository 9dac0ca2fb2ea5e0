"""Builds a network's schedule as a morphism, and compiles it into each die's per-frame loop.

A UOP that waits for another queue may start at any time, so its issue begins a new epoch. Between
two such UOPs only the die's own work counts, and a UOP is late if it trails its predicted cycle by
more than the slack.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from quadring.schedule import DoesNotFitError
from quadring.schedule.loads import DieLoads
from quadring.schedule.tasks import FrameTasks, Task
from quadring.schedule.timeline import Span, predicted_spans, unhindered
from quadring.spec.machine import Machine
from quadring.spec.uop import Queue
from quadring.timing.calls import words_of
from quadring.timing.compiler import compile_to_oasm_calls
from quadring.timing.loads import History, load_lane, punctual_loads
from quadring.timing.morphism import Morphism, Op, TimingError, identity, in_order, parallel
from quadring.timing.operations import (
    await_issue,
    black_box,
    deadline,
    engine,
    engine_init,
    load,
    play,
)
from quadring.timing.slack import slack

_WATCHED_FRAMES = 3
_COUNTED = (Op.LOAD, Op.PLAY, Op.DEADLINE, Op.AWAIT_ISSUE, Op.FETCH)

Timed = list[tuple[int, Morphism]]


@dataclass(frozen=True)
class Sequences:
    """Morphisms of your own, for `quadring.compile`. Each die runs its part in every frame.

    Attributes:
        before: Runs before the die's work.
        after: Starts once the die's last UOP has issued.

    Example:
        ```python
        from quadring.timing import pin, pulse, ttl_init

        strobe = Sequences(before=ttl_init(pin(0, 0)) >> pulse(pin(0, 0), 100))
        ```
    """

    before: Morphism = field(default_factory=identity)
    after: Morphism = field(default_factory=identity)


def _is_hindered(tasks: Sequence[Task], index: int) -> bool:
    """It waits for another queue. A frame's first UOP also waits for the frame before it."""
    task = tasks[index]
    return index == 0 or any(other.engine != task.engine for other, *_ in task.dependencies)


def _releases(die: int, tasks: Sequence[Task], spans: dict[Task, Span], group_size: int) -> Timed:
    timed: Timed = []
    deadlines: list[tuple[int, int]] = []
    origin = played = awaited = due = 0

    def end_epoch(cycle: int, issued: int) -> None:
        nonlocal origin, played, awaited, due
        # A deadline after the epoch's last release would hold up the wait that ends the epoch.
        for when, total in deadlines:
            if when < played:
                timed.append((when, deadline(die, total - due)))
                due = total
        deadlines.clear()
        timed.append((cycle, await_issue(die, issued - awaited)))
        origin, played, awaited = cycle, cycle, issued

    for first in range(0, len(tasks), group_size):
        group = tasks[first : first + group_size]
        assert group[0].operation is not None
        issue, cycles = spans[group[0]].issue, group[0].operation.cycles(len(group[0].rows))
        release = max(issue - slack(issue - origin), played)
        # What does not fit between two releases overlaps the slack instead.
        prefetch = min(cycles.plan + cycles.prefetch, release - played)
        timed += [
            (origin, load(die, len(group), cycles=prefetch)),
            (release, play(die, len(group))),
        ]
        played = release

        hindered = [
            index for index in range(first, first + len(group)) if _is_hindered(tasks, index)
        ]
        if first not in hindered:
            deadlines.append((issue + slack(issue - origin), first + 1))
        if hindered:
            end_epoch(spans[tasks[hindered[-1]]].issue, hindered[-1] + 1)

    # Each pass of the loop must add a whole frame's UOPs to every count.
    end_epoch(spans[tasks[-1]].issue, len(tasks))
    return [*timed, (origin, deadline(die, len(tasks) - due))]


def die_work(
    die: int, tasks: Sequence[Task], group_size: int, spans: dict[Task, Span] | None = None
) -> Morphism:
    """One frame of a compute queue, whose UOPs are released `group_size` at a time."""
    spans = spans or unhindered(tasks)
    boxes: dict[str, Timed] = {}
    for task, span in spans.items():
        if task.operation and task.operation.is_kernel:
            box = black_box(task.operation.name, engine(die), span.done - span.issue)
            boxes.setdefault(task.operation.name, []).append((span.issue, box))
    lanes = [_releases(die, tasks, spans, group_size), *boxes.values()]
    return parallel(map(in_order, lanes))


def _work_with_loads(die: int, timed: DieLoads, group_size: int, history: History) -> Morphism:
    """Deadlines take words too, so there are as few of them for each load as of releases."""
    tasks = list(timed.spans)
    awaited = {at // group_size: task for at, task in enumerate(tasks) if _is_hindered(tasks, at)}
    punctual = punctual_loads(timed, [*awaited.values()], history)
    loads = load_lane(die, timed, set(punctual[::group_size]))
    return die_work(die, tasks, group_size, timed.spans) | loads


def _check(user: Sequences, working: set[int]) -> None:
    for part in (user.before, user.after):
        if idle := part.dies - working:
            raise TimingError(
                f"A sequence uses die {min(idle)}, which has no layer of this model, and so no "
                f"frames. Use dies {', '.join(map(str, sorted(working)))}."
            )
        for cycle, atom in part.atoms:
            if atom.op in _COUNTED and atom.value:
                raise TimingError(
                    f"{atom.op.name} at cycle {cycle}: only the compiler releases a network's UOPs."
                )


def frame_programs(
    frame: FrameTasks,
    machine: Machine,
    user: Sequences,
    loads: Mapping[int, DieLoads] | None = None,
) -> list[list[int]]:
    """Each die's words, with the finest release groups that fit its program RAM."""
    dies = range(machine.dies)
    queues = {die: tasks for die in dies if (tasks := frame.queue(die, Queue.COMPUTE))}
    _check(user, set(queues))
    engines = sorted({task.engine for task in frame.tasks})
    init = parallel(engine_init(engine(*each)) for each in engines)

    def skip(part: Morphism) -> Morphism:
        """Dies that have no part in it do not wait for it."""
        return part >> parallel(await_issue(die, 0) for die in dies if die not in part.dies)

    history = predicted_spans(frame, _WATCHED_FRAMES) if loads else []

    def work_of(die: int) -> Morphism:
        if loads and die in loads:
            return _work_with_loads(die, loads[die], group_sizes[die], history)
        return die_work(die, queues[die], group_sizes[die])

    group_sizes = dict.fromkeys(queues, 1)
    while True:
        work = parallel(map(work_of, queues))
        # The dies' frames differ in length, and none waits for the longest.
        work >>= parallel(await_issue(die, 0) for die in dies)
        calls = compile_to_oasm_calls(init >> skip(user.before) >> work >> skip(user.after))
        programs = [words_of(calls[die], loop=die in queues) for die in dies]
        too_long = [die for die in dies if len(programs[die]) > machine.oasm_words]
        if not too_long:
            return programs
        for die in sorted(too_long, key=lambda die: -len(programs[die])):
            if group_sizes.get(die, 0) >= len(queues.get(die, ())):
                raise DoesNotFitError(die, "oasm_words", len(programs[die]), machine.oasm_words)
            size = group_sizes[die]
            group_sizes[die] = max(size + 1, size * len(programs[die]) // machine.oasm_words)
