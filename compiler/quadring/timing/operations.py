"""The channels, and the smallest morphisms. All but waits and black boxes take no time."""

from collections.abc import Iterable

from quadring.spec.external import ExternalPort
from quadring.spec.machine import MAX_DIES
from quadring.spec.oasm import GAP_BITS, PINS, TRIGGER_CODE_BITS
from quadring.spec.uop import Queue
from quadring.timing.morphism import (
    Atom,
    Channel,
    Morphism,
    Op,
    State,
    TimingError,
    identity,
    parallel,
    whole_cycles,
)

MASTER = 0
# The die keeps each count's lead as a signed 16-bit number.
_COUNT_LIMIT = 1 << 15
_INITIALISED = (State.OFF, State.ON)


def _below(value: int, limit: int, what: str) -> int:
    if whole_cycles(value, what) >= limit:
        raise TimingError(f"{what} is {value}; it must be below {limit}.")
    return int(value)


def _channel(die: int, kind: str, index: int = 0) -> Channel:
    return Channel(_below(die, MAX_DIES, "A die's number"), kind, index)


def pin(die: int, index: int) -> Channel:
    """The timing channel of output pin `index` on `die`, which has 32 of them."""
    return _channel(die, "pin", _below(index, PINS, "A pin's number"))


def engine(die: int, queue: Queue = Queue.COMPUTE) -> Channel:
    """The timing channel of the engine that runs this `queue` on `die`."""
    return _channel(die, "engine", _below(queue, len(Queue), "An engine's number"))


def _require(kind: str, channel: Channel, op: Op) -> None:
    if not isinstance(channel, Channel) or channel.kind != kind:
        raise TimingError(f"{op.name} works on a timing channel from {kind}(), not on {channel}.")


def _atom(
    atom: Atom, kind: str, needs: Iterable[State] = (), leaves: State | None = None
) -> Morphism:
    channel = atom.channel
    _require(kind, channel, atom.op)
    return Morphism(
        atoms=((0, atom),),
        needs={channel: frozenset(needs)} if needs else {},
        leaves={channel: leaves} if leaves else {},
    )


def ttl_init(channel: Channel, on: bool = False) -> Morphism:
    """Makes the pin `channel` an output, which starts high if `on`."""
    return _atom(Atom(Op.TTL_INIT, channel, int(on)), "pin", leaves=State.ON if on else State.OFF)


def ttl_on(channel: Channel) -> Morphism:
    """Turns the pin `channel` on. It must be off.

    Example:
        ```python
        strobe = pin(0, 0)
        flash = ttl_init(strobe) >> ttl_on(strobe) >> identity(100) >> ttl_off(strobe)
        ```
    """
    return _atom(Atom(Op.TTL_SET, channel, 1), "pin", [State.OFF], State.ON)


def ttl_off(channel: Channel) -> Morphism:
    """Turns the pin `channel` off. It must be on."""
    return _atom(Atom(Op.TTL_SET, channel, 0), "pin", [State.ON], State.OFF)


def pulse(channel: Channel, cycles: int) -> Morphism:
    """Turns the pin `channel` on, and turns it off `cycles` later."""
    return ttl_on(channel) @ identity(cycles) @ ttl_off(channel)


def engine_init(channel: Channel) -> Morphism:
    """Lets the engine `channel` issue UOPs. If it has none, the die reports an init failure."""
    return _atom(Atom(Op.ENGINE_INIT, channel, 1), "engine", leaves=State.ON)


def engine_disable(channel: Channel) -> Morphism:
    """Stops the engine `channel` from issuing UOPs."""
    return _atom(Atom(Op.ENGINE_SET, channel, 0), "engine", [State.ON], State.OFF)


def engine_enable(channel: Channel) -> Morphism:
    """Lets the engine `channel` issue UOPs again.

    Example:
        ```python
        compute = engine(0)
        pause = engine_disable(compute) >> identity(500) >> engine_enable(compute)
        ```
    """
    return _atom(Atom(Op.ENGINE_SET, channel, 1), "engine", [State.OFF], State.ON)


def engine_gap(channel: Channel, cycles: int) -> Morphism:
    """Makes the engine `channel` rest for `cycles` after each issue."""
    gap = _below(cycles, 1 << GAP_BITS, "An engine's gap")
    return _atom(Atom(Op.ENGINE_GAP, channel, gap), "engine", _INITIALISED)


def load(die: int, uops: int = 1, *, cycles: int = 0, slack: int = 0) -> Morphism:
    """Lets a die prefetch for its next `play`. It goes no earlier than where it is written.

    Args:
        die: The die.
        uops: How many more compute UOPs may prefetch.
        cycles: How long the loader takes.
        slack: How long before that play it should end.
    """
    numbers = (
        _below(uops, _COUNT_LIMIT, "A load's count"),
        whole_cycles(cycles, "A load's duration"),
        whole_cycles(slack, "A load's slack"),
    )
    return _atom(Atom(Op.LOAD, _channel(die, "loader"), *numbers), "loader")


def load_external(
    die: int, size: int, *, uops: int = 1, port: ExternalPort | None = None, slack: int = 0
) -> Morphism:
    """Starts a die's next fetches from external memory, as late as its next `loaded` allows.

    It goes no earlier than where it is written, and may move into a later timing epoch.

    Args:
        die: The die.
        size: The bytes that cross the port meanwhile.
        uops: How many more fetch UOPs may issue.
        port: The memory's bandwidth and latency, if they are not the defaults.
        slack: How long before that `loaded` the last word should arrive.

    Example:
        ```python
        weights = load_external(0, 8000) >> identity(5000) >> loaded(0)  # starts at cycle 3,900
        ```
    """
    port = port or ExternalPort()
    numbers = (
        _below(uops, _COUNT_LIMIT, "A load's count"),
        port.cycles(whole_cycles(size, "A load's size")),
        port.latency + whole_cycles(slack, "A load's slack"),
    )
    return _atom(Atom(Op.FETCH, _channel(die, "port"), *numbers), "port")


def loaded(die: int, *, counts_miss: bool = True) -> Morphism:
    """The oldest open `load_external` on `die` is needed here. If it is late, that is a miss.

    Pass `counts_miss=False` for a load that may have to wait for more than the memory.
    """
    return _atom(Atom(Op.FETCHED, _channel(die, "port"), int(counts_miss)), "port")


def play(die: int, uops: int = 1) -> Morphism:
    """Releases `uops` more compute UOPs on `die`."""
    atom = Atom(Op.PLAY, engine(die), _below(uops, _COUNT_LIMIT, "A play's count"))
    return _atom(atom, "engine", [State.ON])


def deadline(die: int, uops: int = 1) -> Morphism:
    """By now, `uops` more compute UOPs should have issued on `die`. If not, it counts a miss."""
    atom = Atom(Op.DEADLINE, engine(die), _below(uops, _COUNT_LIMIT, "A deadline's count"))
    return _atom(atom, "engine")


def black_box(name: str, channel: Channel, cycles: int) -> Morphism:
    """Reserves the engine `channel` for `cycles`, for some work that errors will call `name`."""
    _require("engine", channel, Op.BLACK_BOX)
    cycles = whole_cycles(cycles, "A black box's duration")
    kernel = Channel(channel.die, f"work {name} on engine", channel.index)
    return _atom(Atom(Op.BLACK_BOX, kernel, busy=cycles), kernel.kind) >> identity(cycles)


def await_issue(die: int, uops: int = 1) -> Morphism:
    """Starts a new timing epoch on `die` once `uops` more compute UOPs have issued.

    The die starts to wait straight after its last event, however much later this is written.

    Example:
        ```python
        frame = engine_init(engine(0)) >> load(0, 3) >> play(0, 3) >> await_issue(0, 3)
        ```
    """
    atom = Atom(
        Op.AWAIT_ISSUE, _channel(die, "epoch"), _below(uops, _COUNT_LIMIT, "An await's count")
    )
    return _atom(atom, "epoch")


def _sync(op: Op, die: int, code: int, timeout: int) -> Morphism:
    code = _below(code, 1 << TRIGGER_CODE_BITS - MAX_DIES, "A trigger's code")
    atom = Atom(op, _channel(die, "epoch"), code, slack=_below(timeout, 1 << 32, "A time-out"))
    return _atom(atom, "epoch")


def sync_master(code: int = 0, timeout: int = 0) -> Morphism:
    """Die 0's half of a `sync`: it triggers the slaves that wait at the same cycle."""
    return _sync(Op.SYNC_MASTER, MASTER, code, timeout)


def sync_slave(die: int, code: int = 0, timeout: int = 0) -> Morphism:
    """Another die's half of a `sync`. After `timeout` cycles, it reports a time-out and goes on."""
    if die == MASTER:
        raise TimingError(f"Die {MASTER} drives the trigger wire, so it cannot be a slave.")
    return _sync(Op.SYNC_SLAVE, die, code, timeout)


def sync(dies: Iterable[int], code: int = 0, timeout: int = 0) -> Morphism:
    """Starts one timing epoch on several dies. If they share a clock, their cycles then coincide.

    Args:
        dies: The dies that wait for die 0, which takes part too.
        code: The trigger's code, of 16 bits.
        timeout: The most cycles to wait, or 0 for no limit.

    Example:
        ```python
        together = sync([1]) >> (pulse(pin(0, 0), 250) | pulse(pin(1, 20), 40))
        ```
    """
    slaves = [sync_slave(die, code, timeout) for die in sorted(set(dies) - {MASTER})]
    return parallel([sync_master(code, timeout), *slaves])
