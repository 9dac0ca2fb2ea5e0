"""Each flit passes once and in order, and the acknowledgements say just what has passed."""

from quadring.spec.packet import CREDIT_BITS, EPOCH_BITS, FLIT, VCS
from quadring.spec.wires import ACK, ACK_CYCLES, FLIT_NUMBER_BITS
from quadring_dv import (
    Bench,
    BenchTest,
    Config,
    Covergroup,
    Env,
    Scoreboard,
    StreamSink,
    runs_from,
    transfer_cycles,
)
from quadring_dv.benches._shared.retry_peers import NUMBERS, numbered

BENCH = Bench(configs=[Config(Window=4), Config()])
STRANGERS = ["repeated", "early", "another epoch", "not valid"]


class ReceiverEnv(Env):
    def build_phase(self) -> None:
        self.window = self.parameter("Window")
        self.sink, self.flits = (
            StreamSink("flit", self, may_retract=True),
            Scoreboard("flits", self),
        )
        self.sink.observe(self.flits.actual)
        self.cover = Covergroup("receiver", self, stranger=STRANGERS, ack=["news", "repeat"])
        self.clock.each_cycle(self.check_ack)

    def on_reset(self) -> None:
        self.pins.numbered_valid_i = self.pins.epoch_i = 0
        self.restart(0)

    def restart(self, epoch: int) -> None:
        self.epoch = epoch
        self.accepted = self.taken = self.cycles = self.stalled = 0
        self.told: int | None = None

    def check_ack(self) -> None:
        pins = self.pins
        if pins.epoch_i != self.epoch:
            self.check(pins.ack_valid_o, 0, "ack_valid_o as the epoch changes")
            self.flits.clear()
            self.restart(pins.epoch_i)
            return
        truth = ACK.pack(
            taken=self.taken % NUMBERS,
            credits=pins.status_i,
            stalled=self.stalled,
            epoch=self.epoch,
        )
        is_due = truth != self.told or self.cycles % ACK_CYCLES == 0
        self.check(pins.ack_o if pins.ack_valid_o else None, truth if is_due else None, "ack_o")
        if is_due:
            self.cover.sample(ack="repeat" if truth == self.told else "news")
        self.told, self.cycles = truth, self.cycles + 1
        self.stalled = pins.flit_valid_o > pins.flit_ready_i
        self.taken += self.sink.monitor.fired


class ReceiverTest(BenchTest[ReceiverEnv]):
    async def put(self, count: int, epoch: int, is_valid: bool = True) -> int:
        flit = self.rng.getrandbits(FLIT.width)
        self.pins.numbered_valid_i, self.pins.numbered_i = is_valid, numbered(flit, count, epoch)
        await self.clock.cycles(1)
        self.pins.numbered_valid_i = 0
        return flit

    async def put_next(self) -> None:
        env = self.env
        env.flits.expect(await self.put(env.accepted, env.epoch))
        env.accepted += 1

    async def put_stranger(self) -> None:
        env, rng, kind = self.env, self.rng, self.rng.choice(STRANGERS)
        away = 1 << rng.randrange(FLIT_NUMBER_BITS)
        count = env.accepted + {"repeated": -away, "early": away}.get(kind, 0)
        epoch = env.epoch ^ (kind == "another epoch") << rng.randrange(EPOCH_BITS)
        env.cover.sample(stranger=kind)
        await self.put(count, epoch, kind != "not valid")

    async def traffic(self, count: int) -> None:
        env, rng = self.env, self.rng
        for _ in range(count):
            while env.accepted - env.taken >= env.window or rng.random() < 0.3:
                await self.put_stranger()
            if rng.random() < 0.1:
                self.pins.status_i = rng.getrandbits(VCS * CREDIT_BITS)
            await self.put_next()


class AmongStrangers(ReceiverTest):
    """Flits out of turn leave no trace, and a reset or a new epoch starts afresh."""

    async def stimulus(self) -> None:
        for bit in 2 * [*range(EPOCH_BITS)]:
            await self.traffic(self.rng.randint(5, 30))
            if self.rng.random() < 0.3:
                await self.reset()
            else:
                self.pins.epoch_i = self.env.epoch ^ 1 << bit
                await self.clock.cycles(1)
        await self.reset()
        await self.traffic(NUMBERS + 20)
        await self.clock.cycles(3 * ACK_CYCLES)


class NoRoom(ReceiverTest):
    """A whole window fits, and one more. A flit beyond that is dropped, and taken when resent."""

    async def stimulus(self) -> None:
        env = self.env
        with env.sink.stalled():
            for _ in range(env.window + 1):
                await self.put_next()
            await self.put(env.accepted, env.epoch)
        await self.drain()
        await self.put_next()


class BackToBack(ReceiverTest):
    """With no stalls, a flit leaves in every cycle."""

    async def stimulus(self) -> None:
        self.full_speed()
        cycles = transfer_cycles(self.env.sink)
        for _ in range(20):
            await self.put_next()
        await self.drain()
        self.check(cycles, runs_from(cycles[0], [20]), "cycles of the flits")
