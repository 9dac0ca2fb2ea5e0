"""Each bank stores the word of the port that it is told, and each port gets its bank's word."""

from quadring.spec.machine import BANKS
from quadring_dv import Bench, BenchTest, Config, Covergroup, Env, pack_lanes, random_words

WIDTH, DEPTH, READERS, WRITERS = 35, 3, 3, 3
BENCH = Bench(configs=[Config(Width=WIDTH, BankDepth=DEPTH, ReadPorts=READERS, WritePorts=WRITERS)])


class SliceEnv(Env):
    def build_phase(self) -> None:
        self.cover = Covergroup("take", self, port=range(READERS), bank=range(BANKS))
        self.cover.cross("port", "bank")


class RandomSteering(BenchTest[SliceEnv]):
    """Every enable and choice is random, so each register must hold while it is not enabled."""

    def draw(self, pin: str, count: int, below: int) -> list[int]:
        values = [self.rng.randrange(below) for _ in range(count)]
        setattr(self.pins, pin, pack_lanes(values, (below - 1).bit_length()))
        return values

    async def stimulus(self) -> None:
        waiting: dict[int, int] = {}
        stored: dict[tuple[int, int], int | None] = {}
        fetched, beside, taken = (dict[int, int | None]() for _ in range(3))
        outputs = [self.env.signal("read_data_o", port, READERS) for port in range(READERS)]
        for _ in range(500):
            words = random_words(self.rng, WRITERS, WIDTH)
            self.pins.write_data_i = pack_lanes(words, WIDTH)
            offers, takes = self.draw("offered_i", WRITERS, 2), self.draw("take_i", READERS, 2)
            writes, reads, keeps = (
                self.draw(f"{n}_i", BANKS, 2) for n in ("write", "read", "fetched")
            )
            write_at, read_at = (self.draw(f"{n}_index_i", BANKS, DEPTH) for n in ("write", "read"))
            writers, banks = (
                self.draw("writer_i", BANKS, WRITERS),
                self.draw("bank_i", READERS, BANKS),
            )
            await self.clock.cycles(1)

            for port, word in taken.items():
                if word is not None:
                    self.check(outputs[port].read(), word, f"the word on port {port}")
            for port in filter(takes.__getitem__, range(READERS)):
                taken[port] = beside.get(banks[port])
                self.env.cover.sample(port=port, bank=banks[port])
            beside |= {bank: fetched.get(bank) for bank in range(BANKS) if keeps[bank]}
            fetched |= {b: stored.get((b, read_at[b])) for b in range(BANKS) if reads[b]}
            stored |= {(b, write_at[b]): waiting.get(writers[b]) for b in range(BANKS) if writes[b]}
            waiting |= {port: words[port] for port in range(WRITERS) if offers[port]}
