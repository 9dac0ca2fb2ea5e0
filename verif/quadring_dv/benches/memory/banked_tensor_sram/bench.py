"""Each bank goes to the first port that wants it, and reads see every earlier write."""

from collections import Counter, deque
from collections.abc import Sequence

from quadring.spec.machine import ADDRESS_BITS, BANKS, SRAM_READ_LATENCY, WORD_BITS
from quadring.spec.ram_access import SRAM_CHECK_BITS
from quadring_dv import (
    BOOL,
    Bench,
    BenchTest,
    Config,
    Covergroup,
    Env,
    pack_lanes,
    random_words,
    reset_under_traffic,
    unpack_lanes,
)
from quadring_dv.benches._shared.ram_backdoor import PROBES, flip_sram_bit

BENCH = Bench(
    configs=[
        Config(BankDepth=5, ReadPorts=3, WritePorts=3),
        Config(BankDepth=2, ReadPorts=2, WritePorts=1),
    ],
    probes=PROBES,
)


class SramEnv(Env):
    def build_phase(self) -> None:
        self.size = BANKS * self.parameter("BankDepth")
        self.ports = {"read": self.parameter("ReadPorts"), "write": self.parameter("WritePorts")}
        self.words: dict[int, int] = {}
        self.flips: Counter[int] = Counter()
        """The bits that a test has flipped in each word since it was written."""
        self.landing: dict[int, int] = {}
        readers, writers = self.ports.values()
        self.write_data = [self.signal("write_wdata_i", p, writers) for p in range(writers)]
        self.read_data = [self.signal("read_rdata_o", p, readers) for p in range(readers)]
        self.verdicts = [
            [self.signal(name, port, readers) for port in range(readers)]
            for name in ("read_corrected_o", "read_lost_o")
        ]
        self.cover = Covergroup(
            "access",
            self,
            side=["read", "write"],
            port=range(max(self.ports.values())),
            granted=BOOL,
            word_written=["this cycle", "last cycle", "earlier"],
        )
        self.cover.cross("side", "port", "granted", ignore=self.cannot_happen)
        self.clock.each_cycle(self.follow)

    def cannot_happen(self, side: str, port: str, granted: str) -> bool:
        return int(port) >= self.ports[side] or (port, granted) == ("0", "no")

    def on_reset(self) -> None:
        self.landing = {}
        self.strayed = False
        self.answers: deque[dict[int, tuple[int | None, int]]] = deque([{}] * SRAM_READ_LATENCY)

    def granted(self, side: str) -> dict[int, int]:
        """Checks one side's grants, and returns their addresses by port."""
        requests = getattr(self.pins, f"{side}_req_i")
        lanes = getattr(self.pins, f"{side}_addr_i")
        addresses = unpack_lanes(lanes, self.ports[side], ADDRESS_BITS) if requests else []
        winners: dict[int, int] = {}
        for port, address in enumerate(addresses):
            if requests >> port & 1:
                winner = winners.setdefault(address % BANKS, port)
                self.cover.sample(side=side, port=port, granted=winner == port)
        grants = sum(1 << port for port in winners.values())
        self.check(getattr(self.pins, f"{side}_gnt_o"), grants, f"{side}_gnt_o")
        return {port: addresses[port] for port in winners.values()}

    def check_word(self, port: int, word: int, flips: int) -> None:
        verdict = [signal[port].read() for signal in self.verdicts]
        self.check(verdict, [flips == 1, flips == 2], f"corrected and lost, on read port {port}")
        if flips < 2:
            self.check(self.read_data[port].read(), word, f"the word on read port {port}")

    def follow(self) -> None:
        due = self.answers.popleft()
        self.check(self.pins.read_rvalid_o, sum(1 << port for port in due), "read_rvalid_o")
        for port, (word, flips) in due.items():
            if word is not None:
                self.check_word(port, word, flips)
        if not due:
            self.check([self.pins.read_corrected_o, self.pins.read_lost_o], [0, 0], "idle verdicts")

        reads, writes = self.granted("read"), self.granted("write")
        self.check(self.pins.stray_read_o, self.strayed, "stray_read_o")
        self.strayed = any(address >= self.size for address in reads.values())
        for address in reads.values():
            past = "last cycle" if address in self.landing else "earlier"
            self.cover.sample(word_written="this cycle" if address in writes.values() else past)
        self.words |= self.landing
        for address in self.landing:
            self.flips.pop(address, None)
        self.answers.append({p: (self.words.get(at), self.flips[at]) for p, at in reads.items()})
        self.landing = {address: self.write_data[port].read() for port, address in writes.items()}


class SramTest(BenchTest[SramEnv]):
    async def fill(self) -> None:
        for address in range(self.env.size):
            self.pins.write_req_i, self.pins.write_addr_i = 1, address
            self.pins.write_wdata_i = self.rng.getrandbits(WORD_BITS)
            await self.clock.cycles(1)
        await self.clock.cycles(1)

    def request(self, side: str, addresses: Sequence[int]) -> None:
        ports = self.env.ports[side]
        requests = self.rng.getrandbits(ports)
        chosen = [
            self.rng.choice(addresses)
            if requests >> port & 1
            else self.rng.getrandbits(ADDRESS_BITS)
            for port in range(ports)
        ]
        setattr(self.pins, f"{side}_req_i", requests)
        setattr(self.pins, f"{side}_addr_i", pack_lanes(chosen, ADDRESS_BITS))

    async def traffic(self, addresses: Sequence[int] = ()) -> None:
        for _ in range(300):
            for side in self.env.ports:
                self.request(side, addresses or range(self.env.size))
            words = random_words(self.rng, self.env.ports["write"], WORD_BITS)
            self.pins.write_wdata_i = pack_lanes(words, WORD_BITS)
            await self.clock.cycles(1)


class CrowdedBanks(SramTest):
    """Every port wants one of four words in two banks."""

    async def stimulus(self) -> None:
        await self.fill()
        banks = self.rng.sample(range(BANKS), 2)
        rows = self.rng.sample(range(self.parameter("BankDepth")), 2)
        await self.traffic([row * BANKS + bank for bank in banks for row in rows])


class AccessesAndResets(SramTest):
    """Accesses all over the SRAM. A reset drops those in flight and keeps the contents."""

    async def stimulus(self) -> None:
        await self.fill()
        await reset_under_traffic(self, self.traffic)


class StrayReads(SramTest):
    """A granted read is reported if it is beyond the last word, on any port, and not otherwise."""

    async def stimulus(self) -> None:
        await self.fill()
        self.pins.write_req_i, size = 0, self.env.size
        addresses = [0, *[size - 1] * 4, size, size + BANKS - 1]
        addresses += [1 << bit for bit in range(size.bit_length(), ADDRESS_BITS)]
        for _ in range(300):
            self.request("read", addresses)
            await self.clock.cycles(1)
        await self.reset()


class FlippedBits(SramTest):
    """Each stored bit is corrected alone, and detected beside another, until a write mends it."""

    async def flip_and_read(self, address: int, bit: int) -> None:
        pins, ports = self.pins, self.env.ports["read"]
        flip_sram_bit("", address, bit)
        self.env.flips[address] += 1
        pins.read_addr_i = pack_lanes([address] * ports, ADDRESS_BITS)
        for port in range(ports):
            pins.read_req_i = 1 << port
            await self.clock.cycles(1)
        pins.read_req_i = 0
        await self.clock.cycles(2)

    async def stimulus(self) -> None:
        await self.fill()
        pins, rng, bits = self.pins, self.rng, range(WORD_BITS + SRAM_CHECK_BITS)
        for bit in bits:
            pins.write_req_i, pins.write_addr_i = 1, (address := rng.randrange(self.env.size))
            pins.write_wdata_i = rng.getrandbits(WORD_BITS)
            await self.clock.cycles(1)
            pins.write_req_i = 0
            await self.clock.cycles(2)
            await self.flip_and_read(address, bit)
            await self.flip_and_read(address, rng.choice([other for other in bits if other != bit]))
        await self.clock.cycles(SRAM_READ_LATENCY)
