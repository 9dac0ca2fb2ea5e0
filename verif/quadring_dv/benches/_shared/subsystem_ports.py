"""The struct ports of a die's subsystems, and stand-ins for the subsystems at their other ends."""

from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

from quadring.bundle.rings import Descriptor
from quadring.spec.layout import Layout
from quadring.spec.machine import SRAM_READ_LATENCY
from quadring.spec.memory import CURSOR, LOOKUP
from quadring.spec.ram_access import RAM_BITS, RAM_REQUEST, RAM_RESPONSE
from quadring.spec.subsystems import (
    ENGINE_REQUEST,
    ENGINE_RESPONSE,
    LOOKUP_REQUEST,
    READ_REQUEST,
    READ_RESPONSE,
    WRITE_REQUEST,
)
from quadring_dv import BenchTest, CheckError, Config, Env, find_signal, pack_lanes
from quadring_dv.benches._shared.lookup_server import cursor_of
from quadring_dv.benches._shared.promises import within

SLEEP_CYCLES = 52  # from an engine's last work until its clock has stopped


def under_icarus(**parameters: int) -> list[Config]:
    """Verilator takes far longer to build a subsystem than its tests run, and builds the die."""
    return [Config(only="icarus", **parameters)]


class Struct:
    """A port, or one lane of it. Fields are read one by one, because idle ones may be unknown."""

    def __init__(self, port: str, layout: Layout, lane: int | None = None, lanes: int = 1) -> None:
        self._signal, self._layout = find_signal(port, lane, lanes), layout
        self._driven: dict[str, Any] = {}
        top = layout.width
        self._spans = {f.name: slice(top - at - f.width, top - at) for at, f in layout.placed()}

    @classmethod
    def lanes(cls, port: str, layout: Layout) -> list["Struct"]:
        count = find_signal(port).width // layout.width
        return [cls(port, layout, lane, count) for lane in range(count)]

    def __getitem__(self, name: str) -> int:
        bits = self._signal.bits()[self._spans[name]]
        try:
            return int(bits, 2)
        except ValueError:
            raise CheckError(f"{self._signal.name}.{name} is unknown: {bits}") from None

    def set(self, **fields: Any) -> None:
        """The other fields keep their values."""
        self._driven |= fields
        self._signal.write(self._layout.pack(**self._driven))

    def clear(self) -> None:
        self._driven = {}
        self.set()


class MemoryStandIn:
    """Serves `reads_o`, `writes_o` and `lookups_o`. Each request waits for at least a cycle."""

    def __init__(self, env: Env, words: dict[int, int], find: Callable[[int], Descriptor]) -> None:
        self._env, self._words, self._find = env, words, find
        self.reads = Struct.lanes("reads_o", READ_REQUEST)
        self.writes = Struct.lanes("writes_o", WRITE_REQUEST)
        self._lookups = Struct.lanes("lookups_o", LOOKUP_REQUEST)
        self.written: list[list[dict[str, int]]] = [[] for _ in self.writes]
        self._answers = deque([0] * (SRAM_READ_LATENCY - 1))
        env.clock.each_cycle(self._serve)

    @staticmethod
    def wanted(ports: Sequence[Struct]) -> int:
        return pack_lanes((port["valid"] for port in ports), 1)

    def _grants(self, ports: Sequence[Struct], granted: int) -> int:
        willing = self._env.rng.getrandbits(len(ports)) | self._env.rng.getrandbits(len(ports))
        return self.wanted(ports) & ~granted & willing

    def _serve(self) -> None:
        pins = self._env.pins
        reading, writing = pins.reads_granted_i, pins.writes_granted_i
        answers = (
            READ_RESPONSE.pack(valid=1, data=self._words.get(port["address"], 0))
            if reading >> lane & 1
            else 0
            for lane, port in enumerate(self.reads)
        )
        self._answers.append(pack_lanes(answers, READ_RESPONSE.width))
        pins.words_i = self._answers.popleft()
        for lane, port in enumerate(self.writes):
            if writing >> lane & 1 and port["valid"]:
                self._words[port["address"]] = port["data"]
                self.written[lane].append({"addr": port["address"], "wdata": port["data"]})
        pins.reads_granted_i = self._grants(self.reads, reading)
        pins.writes_granted_i = self._grants(self.writes, writing)
        clients = self._grants(self._lookups, pins.lookups_done_i)
        pins.lookups_done_i = first = clients & -clients
        if first:
            lookup = LOOKUP.unpack(self._lookups[first.bit_length() - 1]["lookup"])
            cursor = cursor_of(self._find(lookup.pop("descriptor")), **lookup)
            pins.cursor_i = CURSOR.pack(**cursor)


class Engine:
    """The control subsystem's side of the ports `NAME_i` and `NAME_o`."""

    def __init__(self, name: str, env: Env) -> None:
        self.name, self._env, self.open = name, env, 0
        self.request = Struct(f"{name}_i", ENGINE_REQUEST)
        self.response = Struct(f"{name}_o", ENGINE_RESPONSE)
        env.clock.each_cycle(self._count)

    def _count(self) -> None:
        self.open += (self.request["offered"] & self.response["ready"]) - self.response["done"]
        self._env.check(self.open >= 0, True, f"{self.name} completes only what it has begun")

    def check_activity(self, *, moves: int, refused: int, blocked: int = 0) -> None:
        wanted = {"moves": moves, "refused": refused, "blocked": blocked}
        shown = {name: self.response[name] for name in wanted}
        self._env.check(shown, {n: int(v != 0) for n, v in wanted.items()}, f"{self.name}_o")

    async def issue(self, uop: int, frame: int, shown_cycles: int = 1) -> None:
        self.request.set(uop=uop, frame=frame, shown=1)
        await self._env.clock.cycles(shown_cycles)
        self.request.set(offered=1)
        await within(self._env.clock, 100, lambda: self.response["ready"], f"{self.name} is ready")
        self.request.clear()
        await self._env.clock.cycles(1)

    async def finish(self) -> None:
        await within(self._env.clock, 800, lambda: not self.open, f"{self.name} completes")


async def rams_that_answer(test: BenchTest[Any], cycles: int = 3) -> list[int]:
    """On `ram_o`, within so many cycles of a request on `ram_i`."""
    response, found = Struct("ram_o", RAM_RESPONSE), []
    for ram in range(1 << RAM_BITS):
        for cycle in range(cycles):
            test.pins.ram_i = RAM_REQUEST.pack(pointer={"ram": ram}, valid=cycle == 0)
            await test.clock.cycles(1)
            found += [ram] * response["found"]
    return found
