"""One probe goes ahead of the grants, and the link is trained once both directions have worked."""

from quadring.spec.uop import MESSAGE
from quadring_dv import BOOL, Bench, BenchTest, Config, Covergroup, Env

BENCH = Bench(configs=[Config(Dies=2), Config(Dies=4)])


class TrainerEnv(Env):
    def build_phase(self) -> None:
        self.cover = Covergroup("training", self, probed=BOOL, heard=BOOL, credits_home=BOOL)
        self.cover.cross("probed", "heard", "credits_home")
        self.clock.each_cycle(self.follow)

    def on_reset(self) -> None:
        self.probed = self.heard = self.trained = False

    def follow(self) -> None:
        pins = self.pins
        probing = pins.train_i and not self.probed
        probe = MESSAGE.pack(dies=1 << (pins.die_id_i + 1) % self.parameter("Dies"))
        self.check(pins.out_valid_o, bool(probing or pins.grant_valid_i), "out_valid_o")
        self.check(pins.out_message_o, probe if probing else pins.grant_message_i, "the message")
        self.check(pins.grant_ready_o, bool(pins.out_ready_i and not probing), "grant_ready_o")
        self.check(pins.trained_o, self.trained, "trained_o")
        self.cover.sample(probed=self.probed, heard=self.heard, credits_home=pins.credits_home_i)
        self.trained |= bool(self.probed and self.heard and pins.credits_home_i)
        self.probed |= bool(probing and pins.out_ready_i)
        self.heard |= bool(pins.accepted_i)


class ManyTrainings(BenchTest[TrainerEnv]):
    """The three conditions come in any order, on every die, with and without training."""

    async def stimulus(self) -> None:
        rng, pins = self.rng, self.pins
        for _ in range(80):
            pins.die_id_i, pins.train_i = rng.randrange(self.parameter("Dies")), rng.random() < 0.8
            await self.reset(1)
            for _ in range(20):
                for name in "accepted_i", "credits_home_i", "out_ready_i":
                    setattr(pins, name, rng.random() < 0.25)
                if pins.grant_ready_o or not pins.grant_valid_i:
                    pins.grant_valid_i = rng.random() < 0.25
                    pins.grant_message_i = rng.getrandbits(MESSAGE.width)
                await self.clock.cycles(1)
