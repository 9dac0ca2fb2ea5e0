"""Turns dependencies into grants, counters, steps and waits, in ways that no compiler would."""

from collections import defaultdict
from collections.abc import Iterator
from random import Random

from quadring.spec.frames import CONTEXTS
from quadring.spec.uop import STEP_BITS, Opcode, Queue
from quadring_dv.programs.draft import DoesNotFit, Task
from quadring_dv.programs.draws import chance, skewed
from quadring_dv.programs.hazards import Dependency, Event, dependencies

Needs = dict[Task, list[Dependency]]
Source = tuple[int, Queue, bool]  # an engine's completions, or with True its arrivals


def synchronise(rng: Random, order: list[Task], dies: int, counters: int) -> list[Task]:
    """Fills in the waits and the signals. The new order has GRANTs and JOINs too."""
    needs = dependencies(order)
    _add_needless(rng, order, needs)
    _keep_latest(rng, order, needs)
    order = _with_grants(rng, order, needs, dies)
    steps = _signal(rng, order, needs, counters)
    for task, (event, frames_back) in ((t, need) for t in order for need in needs[t]):
        counter, met_by_it = steps[_source(event), event.task]
        step = skewed(rng, met_by_it[0], met_by_it[-1])
        task.waits.append(
            {"enable": 1, "counter": counter, "step": step, "frames_back": frames_back}
        )
    return [each for task in order for each in _with_joins(rng, task)]


def _source(event: Event) -> Source:
    return *event.task.engine, event.die != event.task.die


def _events(task: Task) -> list[Event]:
    dies = task.fields.get("dies", 0)
    return [Event(task, task.die)] + [
        Event(task, d) for d in range(dies.bit_length()) if dies >> d & 1
    ]


def _add_needless(rng: Random, order: list[Task], needs: Needs) -> None:
    """Few in most programs, since a needless wait can hide a race."""
    share = rng.choice([0, 0.05, 0.3])
    for position, task in enumerate(order):
        while chance(rng, share):
            other = rng.randrange(len(order))
            frames_back = rng.randint(int(other >= position), CONTEXTS)
            needs[task].append(Dependency(rng.choice(_events(order[other])), frames_back))
    # A queue's last UOP may be a JOIN.
    for die, queue in dict.fromkeys(task.engine for task in order):
        if chance(rng, 0.15):
            awaited = rng.choice([task for task in order if task.opcode != Opcode.JOIN])
            order.append(Task(die, Opcode.JOIN, queue))
            needs[order[-1]] = [Dependency(Event(awaited, awaited.die), rng.randint(0, CONTEXTS))]


def _keep_latest(rng: Random, order: list[Task], needs: Needs) -> None:
    """Engines complete in order, so most waits follow from others. A few of those stay."""
    positions = {task: position for position, task in enumerate(order)}
    awaited: dict[tuple, tuple[int, int]] = {}

    def lateness(need: Dependency) -> tuple[int, int]:
        return -need.frames_back, positions[need.event.task]

    for task in order:
        kept = []
        for need in sorted(needs[task], key=lateness, reverse=True):
            key = task.engine, need.event.task.engine, need.event.die
            if key not in awaited or lateness(need) > awaited[key]:
                awaited[key] = lateness(need)
                kept.append(need)
            elif chance(rng, 0.02):
                kept.append(need)
        needs[task] = kept


def _with_grants(rng: Random, order: list[Task], needs: Needs, dies: int) -> list[Task]:
    """A GRANT tells other dies of an event: those that wait for it, and perhaps more."""
    grants: dict[Event, Task] = {}
    for task in order:
        for index, (event, frames_back) in enumerate(needs[task]):
            if event.die == task.die:
                continue
            if event not in grants:
                unasked = rng.getrandbits(dies) & rng.getrandbits(dies) & ~(1 << event.die)
                grants[event] = Task.of(event.die, Opcode.GRANT, fields={"dies": unasked})
                needs[grants[event]] = [Dependency(event)]
            grants[event].fields["dies"] |= 1 << task.die
            needs[task][index] = Dependency(Event(grants[event], task.die), frames_back)
    return [
        each
        for task in order
        for each in (task, *(grants[event] for event in _events(task) if event in grants))
    ]


def _signal(
    rng: Random, order: list[Task], needs: Needs, counters: int
) -> dict[tuple[Source, Task], tuple[int, range]]:
    """Each signal's counter, and the steps that it is the first to reach.

    A source may spread its signals over several counters, and its steps have gaps.
    """
    awaited = {(_source(n.event), n.event.task) for each in needs.values() for n in each}
    signals: dict[Source, list[Task]] = defaultdict(list)
    for task in (task for task in order if task.opcode != Opcode.JOIN):
        for source in dict.fromkeys(map(_source, _events(task))):
            if (source, task) in awaited or chance(rng, 0.3):
                signals[source].append(task)

    # Arrivals need one number on every die, while each die numbers its own completions.
    numbers = rng.sample(range(counters), counters)
    pools: dict[object, list[int]] = {}
    owners = {source: source if source[2] else source[1] for source in signals}
    for owner in dict.fromkeys(owners.values()):
        if not numbers:
            raise DoesNotFit
        pools[owner] = [numbers.pop()]
    for pool in pools.values():
        pool += [numbers.pop() for _ in range(min(rng.choice([0, 0, 1, 3]), len(numbers)))]

    steps = {}
    for source, tasks in signals.items():
        highest = max(skewed(rng, 1, (1 << STEP_BITS) - 1), len(tasks))
        reached: dict[int, int] = defaultdict(int)
        for task, step in zip(
            tasks, sorted(rng.sample(range(1, highest + 1), len(tasks))), strict=True
        ):
            counter = rng.choice(pools[owners[source]])
            steps[source, task] = counter, range(reached[counter] + 1, step + 1)
            reached[counter] = step
            signal = {"enable": 1, "counter": counter, "step": step}
            if source[2]:
                task.fields = task.fields | {"remote_signal": signal}
            else:
                task.signal = signal
    return steps


def _with_joins(rng: Random, task: Task) -> Iterator[Task]:
    """The waits go into any of the places, on more JOINs than they need."""
    uops = max(-(-len(task.waits) // 2), 1) + rng.choice([0] * 12 + [1, 2])
    waits = task.waits + [{}] * (2 * uops - len(task.waits))
    rng.shuffle(waits)
    for _ in range(uops - 1):
        yield Task(task.die, Opcode.JOIN, task.queue, waits=[waits.pop(), waits.pop()])
    task.waits = waits
    yield task
