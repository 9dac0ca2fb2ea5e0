"""Checks a module's `parity_ram`s, with traffic from another test of its bench."""

from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Mapping
from itertools import product
from typing import Any

from quadring.spec.ram_access import RAM_BITS, RAM_REQUEST, RAM_RESPONSE, READ_POINTER, Ram
from quadring_dv import BenchTest, find_signal
from quadring_dv.benches._shared.ram_backdoor import flip, word_of

PROBES = ("u_ram.words", "u_ram.write_addr_i", "u_ram.write_i")
_LOSSES = ("lost_data", "lost_bundle")


async def _ask(test: BenchTest[Any], ram: int, entry: int) -> dict[str, Any]:
    for valid in 1, 0, 0:
        test.pins.ram_i = RAM_REQUEST.pack(pointer={"ram": ram, "entry": entry}, valid=valid)
        await test.clock.cycles(1)
    response = RAM_RESPONSE.unpack(test.pins.ram_o)
    test.pins.ram_i = RAM_REQUEST.pack(pointer=test.rng.getrandbits(READ_POINTER.width))
    await test.clock.cycles(1)
    return response


async def ask_every_ram(test: BenchTest[Any], numbers: Iterable[int]) -> None:
    """Just these RAMs answer, and the junk that they may hold raises no alarm."""
    found = [ram for ram in range(1 << RAM_BITS) if (await _ask(test, ram, 0))["found"]]
    test.check(found, sorted(numbers), "the RAMs that answer")
    for ram, entry in product(found, range(12)):
        test.check(await _ask(test, ram, entry), dict.fromkeys(_LOSSES, 0), "the alarms")


async def _spoil_writes(test: BenchTest[Any], sync_ram: str, spoilt: set[int]) -> None:
    """Only parity bits flip, so the module's results stay right."""
    writes, address = (find_signal(f"{sync_ram}.{name}") for name in ("write_i", "write_addr_i"))
    written = None
    while True:
        await test.dut.clk_i.falling_edge
        if written is not None:
            flip(word := word_of(sync_ram, written), word.width - 1)
            spoilt.add(written)
        written = address.read() if writes.read() else None


async def check_rams(
    test: BenchTest[Any], traffic: Callable[[], Awaitable[None]], rams: Mapping[int, str]
) -> None:
    """Without damage there is no alarm. Then each RAM's words are spoilt in turn, and it says so.

    It needs Verilator, under which a word that was never written is junk and not unknown.
    """
    losses: Counter[str] = Counter()

    def count_losses() -> None:
        response = RAM_RESPONSE.unpack(test.pins.ram_o)
        losses.update(loss for loss in _LOSSES if response[loss])

    async def run() -> None:
        await traffic()
        await test.drain()

    test.clock.each_cycle(count_losses)
    await run()
    test.check(losses.total(), 0, "alarms with no damage")
    for ram, path in rams.items():
        sync_ram, spoilt = f"{path}.u_ram", set[int]()
        await test.reset()
        losses.clear()
        spoiling = test.start(_spoil_writes(test, sync_ram, spoilt))
        await run()
        spoiling.cancel()
        test.check([*losses], [_LOSSES[ram <= Ram.OASM]], f"the report of RAM {ram}")
        for word in (word_of(sync_ram, entry) for entry in spoilt):
            if word.read().bit_count() % 2:
                flip(word, word.width - 1)
