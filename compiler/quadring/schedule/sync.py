"""Turns dependencies, which are the virtual sync variables, into grants, counters and waits."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from quadring.schedule.tasks import Dependency, Engine, FrameTasks, Task
from quadring.spec.uop import Queue


def insert_grants(frame: FrameTasks) -> None:
    """A task cannot see another die's counters, so that die reports to it with a grant."""
    grants: dict[Task, Task] = {}
    for task in frame.tasks:
        for index, (other, frames_back, on_arrival) in enumerate(task.dependencies):
            if other.die != task.die and not on_arrival:
                grant = grants.setdefault(
                    other, Task(other.die, Queue.GRANT, dependencies=[Dependency(other)])
                )
                task.dependencies[index] = Dependency(grant, frames_back, on_arrival=True)
    frame.tasks = [t for task in frame.tasks for t in (task, grants.get(task)) if t]
    _address_grants(frame)


def _address_grants(frame: FrameTasks) -> None:
    """A grant goes to the dies that wait for it, and is dropped if none does."""
    waiting: dict[Task, set[int]] = defaultdict(set)
    for task in frame.tasks:
        for dependency in task.dependencies:
            waiting[dependency.task].add(task.die)
    for task in frame.tasks:
        if task.queue == Queue.GRANT:
            task.destinations = tuple(sorted(waiting[task]))
    frame.tasks = [task for task in frame.tasks if task.queue != Queue.GRANT or task.destinations]
    frame.number()


class Variable(NamedTuple):
    """The progress of one queue, seen on its own die or, `on_arrival`, on its destinations."""

    engine: Engine
    on_arrival: bool


def _variable(dependency: Dependency) -> Variable:
    return Variable(dependency.task.engine, dependency.on_arrival)


def _reported(dependency: Dependency) -> Variable:
    """As `_variable`, but for a grant that of the task which it reports."""
    task = dependency.task
    return _variable(task.dependencies[0] if task.queue == Queue.GRANT else dependency)


def _keep_latest(tasks: Iterable[Task], variable: Callable[[Dependency], Variable]) -> None:
    awaited: dict[tuple[Engine, Variable], tuple[int, int]] = {}

    def lateness(dependency: Dependency) -> tuple[int, int]:
        return -dependency.frames_back, dependency.task.position

    for task in tasks:
        needed = []
        for dependency in sorted(task.dependencies, key=lateness, reverse=True):
            key = (task.engine, variable(dependency))
            if key not in awaited or lateness(dependency) > awaited[key]:
                awaited[key] = lateness(dependency)
                needed.append(dependency)
        # The latest comes last, where it is polled after the others have passed.
        task.dependencies = needed[::-1]


def coalesce(frame: FrameTasks) -> None:
    """Queues complete in order, so only the latest dependency on each matters, and only once."""
    _keep_latest(frame.tasks, _reported)
    _address_grants(frame)
    # A later grant stands for earlier ones only while those stay in its queue, so none goes now.
    _keep_latest(frame.tasks, _variable)


@dataclass
class Sync:
    """Each task's waits and signals, as the fields of their layouts."""

    counters: int = 0
    waits: dict[Task, list[dict[str, int]]] = field(default_factory=lambda: defaultdict(list))
    signals: dict[Task, dict[str, int]] = field(default_factory=dict)
    remote_signals: dict[Task, dict[str, int]] = field(default_factory=dict)


def allocate_counters(frame: FrameTasks) -> Sync:
    """A multicast raises one number on every destination, so arrivals are numbered ring-wide."""
    steps: dict[Task, int] = {}
    lengths: dict[Engine, int] = defaultdict(int)
    for task in frame.tasks:
        lengths[task.engine] += 1
        steps[task] = lengths[task.engine]

    sync = Sync()
    numbers: dict[Variable | Queue, int] = {}
    for task in frame.tasks:
        for dependency in task.dependencies:
            other = dependency.task
            key = _variable(dependency) if dependency.on_arrival else other.queue
            signal = {
                "enable": 1,
                "counter": numbers.setdefault(key, len(numbers)),
                "step": steps[other],
            }
            (sync.remote_signals if dependency.on_arrival else sync.signals)[other] = signal
            sync.waits[task].append(signal | {"frames_back": dependency.frames_back})
    sync.counters = len(numbers)
    return sync
