"""Turns dependencies, which are the virtual sync variables, into grants, counters and waits."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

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


def _lateness(dependency: Dependency) -> tuple[int, int]:
    return -dependency.frames_back, dependency.task.position


def _by_urgency(task: Task) -> list[Dependency]:
    """The latest first. No other wait may stand in for one that must hold back a prefetch."""
    latest = sorted(task.dependencies, key=_lateness, reverse=True)
    return sorted(latest, key=lambda dependency: not task.prefetch_needs(dependency))


def _drop_implied(frame: FrameTasks) -> None:
    """Follows, with a vector clock for each task, what its queue's earlier waits have made certain.

    An entry is the place of the last task that is sure to have ended, or to have arrived on a die.
    Places in the frame before are negative, and the first round finds them for the second.
    """
    entries: dict[tuple[Engine, int | None], int] = {}
    for task in frame.tasks:
        for die in (None, *task.destinations):
            entries.setdefault((task.engine, die), len(entries))
    length, unknown = len(frame.tasks), np.full(len(entries), -np.inf)
    at_issue: dict[Task, np.ndarray] = {}
    last: dict[Engine, np.ndarray] = {}
    needed: dict[Task, list[Dependency]] = {}

    def reported(dependency: Dependency) -> Dependency:
        """A grant tells of the task that it waits for."""
        task, frames_back, _ = dependency
        is_grant = task.queue == Queue.GRANT
        return Dependency(task.dependencies[0].task, frames_back) if is_grant else dependency

    for _ in range(2):
        last = {engine: certain - length for engine, certain in last.items()}
        for task in (task for task in frame.tasks if task.queue != Queue.GRANT):
            certain, needed[task] = last.get(task.engine, unknown), []
            for dependency in _by_urgency(task):
                other, frames_back, on_arrival = reported(dependency)
                entry = entries[other.engine, task.die if on_arrival else None]
                if certain[entry] < (place := other.position - frames_back * length):
                    certain = np.maximum(
                        certain, at_issue.get(other, unknown) - frames_back * length
                    )
                    certain[entry] = place
                    needed[task].append(dependency)
            at_issue[task] = last[task.engine] = certain
    for task, dependencies in needed.items():
        task.dependencies = dependencies


def _keep_latest(tasks: Iterable[Task]) -> None:
    awaited: dict[tuple[Engine, Variable], tuple[int, int]] = {}
    for task in tasks:
        needed = []
        for dependency in _by_urgency(task):
            key = (task.engine, _variable(dependency))
            if key not in awaited or _lateness(dependency) > awaited[key]:
                awaited[key] = _lateness(dependency)
                needed.append(dependency)
        # The latest comes last, where it is polled after the others have passed.
        task.dependencies = needed[::-1]


def coalesce(frame: FrameTasks) -> None:
    """Queues complete in order, so only the latest dependency on each matters, and only once."""
    _drop_implied(frame)
    _address_grants(frame)
    # A later grant stands for earlier ones only while those stay in its queue, so none goes now.
    _keep_latest(frame.tasks)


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
