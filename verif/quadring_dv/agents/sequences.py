"""Sequence items and sequences, and the sequencer and the driver's side that carry them."""

from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Mapping
from random import Random
from typing import TYPE_CHECKING, Any

from cocotb.triggers import gather
from pyuvm import uvm_component, uvm_driver, uvm_sequence, uvm_sequence_item, uvm_sequencer

from quadring_dv.tb.context import rng_for
from quadring_dv.tb.factory import Overridable
from quadring_dv.tb.values import Beat, random_word

if TYPE_CHECKING:
    from constrainedrandom import RandObj

_starts: Counter[str] = Counter()


class StreamItem(uvm_sequence_item):
    """Carries one item of a sequence to an agent's driver, as its `value`."""

    def __init__(self, name: str = "item", value: Any = 0) -> None:
        super().__init__(name)
        self.value = value


class Sequencer(Overridable, uvm_sequencer):
    """Passes the items of sequences to an agent's driver."""


class Driver(Overridable, uvm_driver):
    """Takes items from the sequencer of its parent, and has `perform` carry each one out."""

    def __init__(self, name: str, parent: uvm_component) -> None:
        super().__init__(name, parent)
        self.agent = parent

    async def perform(self, value: Any) -> None:
        """Returns when the transfer has ended."""
        raise NotImplementedError

    def connect_phase(self) -> None:
        self.seq_item_port.connect(self.agent.sequencer.seq_item_export)

    async def run_phase(self) -> None:
        while True:
            item = await self.seq_item_port.get_next_item()
            await self.perform(item.value)
            self.seq_item_port.item_done()


class _Performer(Driver):
    async def perform(self, value: Any) -> None:
        await self.agent.perform(value)


class Transactor(Overridable):
    """A sequencer for items above the pins, such as packets.

    Args:
        name: Its name among its parent's children.
        parent: The environment that holds it.
        perform: The coroutine function that carries out one item.

    Example:
        ```python
        # In build_phase:
        self.packets = Transactor("packets", self, StreamSource("in", self).send)
        # In stimulus:
        await Listed.run(self.env.packets, values=[[1, 2], [3]])
        ```
    """

    def __init__(
        self, name: str, parent: uvm_component, perform: Callable[[Any], Awaitable[object]]
    ) -> None:
        super().__init__(name, parent)
        self.perform = perform
        self.sequencer = Sequencer("sequencer", self)
        self.driver = _Performer("driver", self)


class _Sequence(uvm_sequence):
    rng: Random
    """Seeded anew for each start, so that it changes no other stimulus."""

    @classmethod
    async def run(cls, target: Any, /, **settings: Any) -> None:
        """Makes one through the factory, sets these attributes on it, and starts it.

        `target` is an agent or a sequencer, or an environment for a virtual sequence.
        """
        sequence = cls.create(cls.__name__)
        for name, value in settings.items():
            if not hasattr(sequence, name):
                raise TypeError(f"{type(sequence).__name__} has no setting {name}")
            setattr(sequence, name, value)
        await sequence.start_on(target)

    async def start_on(self, target: Any) -> None:
        await self.start(getattr(target, "sequencer", target))

    def _seed(self, place: uvm_component) -> None:
        owner = f"{place.get_full_name()}/{self.get_name()}"
        _starts[owner] += 1
        self.rng = rng_for(f"{owner}/{_starts[owner]}")


class ItemSequence(_Sequence):
    """Sends what `items` yields to one agent.

    `await Sequence.run(agent, **settings)` makes it through the factory, and starts it.

    Example:
        ```python
        class Ramp(ItemSequence):
            count = 16

            def items(self):
                return range(self.count)

        # In stimulus:
        await Ramp.run(self.env.source, count=10)
        ```
    """

    def items(self) -> Iterable[Any]:
        """Override this to give the values to send."""
        raise NotImplementedError

    @property
    def agent(self) -> Any:
        return self.sequencer.get_parent()

    async def body(self) -> None:
        self._seed(self.sequencer)
        for value in self.items():
            item = StreamItem.create("item")
            item.value = value
            await self.start_item(item)
            await self.finish_item(item)


class Listed(ItemSequence):
    """Sends its `values`, in order.

    Example:
        ```python
        # In stimulus:
        await Listed.run(self.env.source, values=[3, 1, 4])
        ```
    """

    values: Iterable[Any] = ()

    def items(self) -> Iterable[Any]:
        return self.values


class ConstrainedSequence(ItemSequence):
    """Sends `count` items, whose fields the constrainedrandom library solves for.

    Example:
        ```python
        class OddBytes(ConstrainedSequence):
            def constrain(self, item):
                item.add_rand_var("data", bits=8)
                item.add_constraint(lambda data: data % 2 == 1, ("data",))

        # In stimulus:
        await OddBytes.run(self.env.source, count=5)
        ```
    """

    count = 100

    def constrain(self, item: "RandObj") -> None:
        """Declares the fields and their constraints. A subclass may add to its parent's."""
        raise NotImplementedError

    def solutions(self) -> Iterable[Beat]:
        from constrainedrandom import RandObj  # a test without constraints need not load it

        self.constrain(item := RandObj(self.rng))
        for _ in range(self.count):
            item.randomize()
            yield Beat(item.get_results())

    def items(self) -> Iterable[Any]:
        return self.solutions()


class RandomBeats(ItemSequence):
    """Sends `count` random beats to a stream, with corner values now and then.

    `fixed` gives some of the fields a constant value.

    Example:
        ```python
        # In stimulus:
        await RandomBeats.run(self.env.source, count=20)
        ```
    """

    count = 100
    fixed: Mapping[str, int] = {}

    def items(self) -> Iterable[Any]:
        bus = self.agent.bus
        for _ in range(self.count):
            values = {name: random_word(self.rng, pin.width) for name, pin in bus.payload.items()}
            yield bus.decode(list((values | dict(self.fixed)).values()))


class StallBursts(ConstrainedSequence):
    """Stalls a sink `count` times, for up to `longest` cycles, with ready cycles in between.

    Example:
        ```python
        # In stimulus:
        await StallBursts.run(self.env.sink, count=3, longest=10)
        ```
    """

    count = 20
    longest = 40

    def constrain(self, item: "RandObj") -> None:
        item.add_rand_var("stalled", domain=range(1, self.longest + 1))
        item.add_rand_var("ready", domain=range(1, self.longest + 1))
        # Long stalls matter most when few beats can leave between them.
        item.add_constraint(
            lambda stalled, ready: stalled * ready <= 4 * self.longest, ("stalled", "ready")
        )

    def items(self) -> Iterable[bool]:
        for burst in self.solutions():
            yield from [False] * burst.stalled + [True] * burst.ready


class VirtualSequence(_Sequence):
    """Coordinates sequences on several agents of `self.env`.

    Example:
        ```python
        class FillThenDrain(VirtualSequence):
            async def body(self):
                await self.together(
                    RandomBeats.run(self.env.source, count=20),
                    Listed.run(self.env.sink, values=[0] * 30),
                )

        # In stimulus:
        await FillThenDrain.run(self.env)
        ```
    """

    env: Any

    async def start_on(self, target: Any) -> None:
        self.env = target
        self._seed(target)
        await self.start()

    async def together(self, *sequences: Awaitable[object]) -> None:
        """Returns when all have ended."""
        await gather(*sequences)
