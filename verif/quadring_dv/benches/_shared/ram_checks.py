"""Checks a module's `parity_ram`s, with traffic from another test of its bench."""

from collections import Counter
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from quadring.spec.machine import LAYER_TAGS
from quadring.spec.oasm import TCS_WORDS
from quadring.spec.ram_access import RAM_BITS, RAM_REQUEST, RAM_RESPONSE, READ_POINTER, Ram
from quadring_dv import BenchTest, find_signal, unpack_lanes
from quadring_dv.benches._shared.ram_backdoor import (
    PARITY_RAMS,
    depth_of,
    flip,
    set_parity,
    word_of,
)

PROBES = ("u_ram.words", "u_ram.write_addr_i", "u_ram.write_i")
_LOSSES = ("lost_data", "lost_bundle")
_LONGEST_SWEEP = max(LAYER_TAGS, TCS_WORDS)  # of a `cleared_ram`, which would wipe a planted word


def rams_below(instance: str) -> dict[int, str]:
    """The RAMs of a module, by number, with their paths in it. `instance` is its name in a die."""
    parts = {ram: f".{path}".partition(f".{instance}.") for ram, path in PARITY_RAMS.items()}
    return {ram: below for ram, (_, found, below) in parts.items() if found}


async def ask(test: BenchTest[Any], **pointer: int) -> dict[str, Any]:
    for valid in 1, 0, 0:
        test.pins.ram_i = RAM_REQUEST.pack(pointer=pointer, valid=valid)
        await test.clock.cycles(1)
    response = RAM_RESPONSE.unpack(test.pins.ram_o)
    test.pins.ram_i = RAM_REQUEST.pack(pointer=test.rng.getrandbits(READ_POINTER.width))
    await test.clock.cycles(1)
    return response


async def _read_planted(test: BenchTest[Any], ram: int, sync_ram: str, entry: int) -> None:
    """Plants a word and then its inverse, with any parity, which a read-back does not check."""
    word = word_of(sync_ram, entry)
    before, junk, bits = word.read(), test.rng.getrandbits(word.width), word.width - 1
    for planted in junk, ~junk % (1 << word.width):
        word.write(planted)
        await test.clock.cycles(1)
        parts = unpack_lanes(planted % (1 << bits), -(-bits // 32), 32)
        for index, part in enumerate(parts):
            expected = {"found": 1, "last": index == len(parts) - 1, "data": part}
            response = await ask(test, ram=ram, entry=entry, word=index)
            test.check(response, expected | dict.fromkeys(_LOSSES, 0), f"RAM {ram}, entry {entry}")
    word.write(before)
    await test.clock.cycles(1)


async def ask_every_ram(test: BenchTest[Any], rams: Mapping[int, str]) -> None:
    """Just these RAMs answer, and each gives what it holds. It needs `PROBES` and Verilator."""
    found = [ram for ram in range(1 << RAM_BITS) if (await ask(test, ram=ram))["found"]]
    test.check(found, sorted(rams), "the RAMs that answer")
    await test.clock.cycles(_LONGEST_SWEEP)
    for ram, path in rams.items():
        depth = depth_of(sync_ram := f"{path}.u_ram")
        for entry in 0, test.rng.randrange(depth), depth - 1:
            await _read_planted(test, ram, sync_ram, entry)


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
    """Stale words raise no alarm. Then each RAM's new words are spoilt in turn, and it says so.

    It needs Verilator, under which a word that was never written is junk and not unknown.
    """
    losses: Counter[str] = Counter()

    def count_losses() -> None:
        response = RAM_RESPONSE.unpack(test.pins.ram_o)
        losses.update(loss for loss in _LOSSES if response[loss])

    async def run() -> None:
        await traffic()
        await test.drain()

    for sync_ram in (f"{path}.u_ram" for path in rams.values()):
        set_parity(sync_ram, range(depth_of(sync_ram)), is_right=False)
    await test.reset()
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
        set_parity(sync_ram, spoilt, is_right=True)
