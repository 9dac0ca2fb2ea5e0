"""A die's loads from external memory as a morphism, and which of them have a deadline."""

from collections.abc import Iterator, Mapping, Sequence, Set

from quadring.schedule.loads import DieLoads, Load
from quadring.schedule.tasks import Task
from quadring.schedule.timeline import Span, flight_cycles
from quadring.spec.uop import Queue
from quadring.timing.compiler import compile_to_oasm_calls
from quadring.timing.morphism import Morphism, Op, in_order
from quadring.timing.operations import load_external, loaded
from quadring.timing.slack import slack

# The error in the predicted length of a compute UOP, and the delay that a load's margin absorbs.
ISSUED_ERROR = 0.02
START_TOLERANCE = 30

History = Sequence[Mapping[Task, Span]]  # the predicted frames


def load_lane(die: int, timed: DieLoads, with_deadline: Set[int] = frozenset()) -> Morphism:
    """Each load is written where its buffers come free. `with_deadline` numbers some of them."""
    parts = []
    for number, load in enumerate(timed.loads):
        count, margin = len(load.fetches), load.margin(timed.port)
        start = load_external(die, load.size, uops=count, port=timed.port, slack=margin)
        use = loaded(die, counts_miss=number in with_deadline)
        parts += [(load.earliest, start), (load.needed, use)]
    return in_order(parts)


def place_loads(die: int, timed: DieLoads) -> list[int]:
    """The cycles that pass 3 gives the loads, once pass 4 has found them serial and on time."""
    events = compile_to_oasm_calls(load_lane(die, timed), return_events=True)[die]
    return [event.cycle for event in events if event.op == Op.FETCH]


class _PredictedFrame:
    """Says which loads start when they are released, and have the port to themselves."""

    def __init__(self, timed: DieLoads, history: History, number: int) -> None:
        self._timed, self._history, self._number = timed, history, number
        self._spans, die = history[number], timed.loads[0].fetches[0].die
        self._spills = [
            span for spans in history for t, span in spans.items() if t.engine == (die, Queue.SPILL)
        ]

    def _waits_end(self, fetch: Task, opener: Task) -> Iterator[float]:
        """At the latest. A compute UOP that has issued keeps to its cycles best."""
        origin = self._spans[opener].issue
        for task, back, on_arrival in fetch.dependencies:
            if back <= self._number:
                done = self._history[self._number - back][task].done
                done += flight_cycles(task, fetch.die) if on_arrival else 0
                since = max(done - origin, 0)
                has_issued = task.engine == opener.engine and (
                    back or task.position <= opener.position
                )
                yield done + (
                    ISSUED_ERROR * since - START_TOLERANCE if has_issued else slack(since)
                )

    def punctual(self, awaited: Sequence[Task]) -> Iterator[int]:
        planned, before, is_punctual = self._timed.spans, None, False
        for number, load in enumerate(self._timed.loads):
            opener = next((t for t in reversed(awaited) if planned[t].issue <= load.needed), None)
            # An epoch that opened while the load ran could bring its deadline forward.
            if not opener or planned[opener].issue > load.start:
                is_punctual = False
            else:
                # The program counts its cycles from the issue that it last waited for.
                since = load.start - planned[opener].issue
                release, margin = self._spans[opener].issue + since, slack(since)
                due = release + load.needed - load.start
                ends = [end for fetch in load.fetches for end in self._waits_end(fetch, opener)]
                if before and not (is_punctual or _has_arrived(before, opener)):
                    ends.append(self._spans[before.fetches[-1]].release + margin)
                is_punctual = max(ends, default=release) <= release and not any(
                    spill.issue - margin < due and release < spill.release + margin
                    for spill in self._spills
                )
                if is_punctual:
                    yield number
            before = load


def _has_arrived(load: Load, issued: Task) -> bool:
    """A compute UOP that reads its last fetch has issued."""
    user, rings = load.user, set(load.fetches[-1].rings.values())
    return bool(user and user.position <= issued.position and rings <= set(user.rings.values()))


def punctual_loads(timed: DieLoads, awaited: Sequence[Task], history: History) -> list[int]:
    """The numbers of the loads that only a slow memory can make late, in a lone frame or a stream.

    The program waits for the issue of each `awaited` task.
    """
    # The last frame has no next one, whose input may be spilled meanwhile.
    frames = (_PredictedFrame(timed, history, number) for number in range(len(history) - 1))
    return sorted(set.intersection(*(set(frame.punctual(awaited)) for frame in frames)))
