"""A frame passes only once admitted, and an aborted one is swallowed to its last beat."""

from quadring.spec.machine import FRAME_BITS
from quadring_dv import Bench, BenchTest, Covergroup, Env, Fsm, StreamMonitor

ARCS = {
    "Idle": ["Pass"],
    "Pass": ["Idle", "Loaded", "Discard"],
    "Discard": ["Idle"],
    "Loaded": ["Idle"],
}
BENCH = Bench(fsms=[Fsm("state_q", ARCS)])


class GateEnv(Env):
    def build_phase(self) -> None:
        self.cover = Covergroup("frame", self, ending=["loaded", "swallowed", "restarted"])
        # Both follow `in_valid_i` and end on an abort or a restart. `follow` checks every cycle.
        for stream in "out", "admit":
            StreamMonitor(stream, self, may_retract=True)
        self.clock.each_cycle(self.follow)

    def on_reset(self) -> None:
        self.left = self.number = 0
        self.swallowing = self.loaded = False

    def follow(self) -> None:
        pins = self.pins
        passing, idle = self.left and not self.swallowing, not self.left and not self.loaded
        asks = bool(idle and pins.in_valid_i and pins.frame_words_i and not pins.restart_i)
        takes = bool(self.left and (self.swallowing or pins.out_ready_i))
        self.check([pins.admit_valid_o, pins.in_ready_o], [asks, takes], "admit and ready")
        self.check(pins.out_valid_o, bool(passing and pins.in_valid_i), "out_valid_o")
        self.check(pins.loaded_valid_o, self.loaded, "loaded_valid_o")
        if self.loaded:
            self.check(pins.loaded_frame_o, self.number, "loaded_frame_o")
            self.loaded = not pins.loaded_ready_i
        elif asks and pins.admit_ready_i:
            self.left, self.number, self.swallowing = pins.frame_words_i, pins.admit_frame_i, False
        elif self.left and pins.restart_i:
            self.left = 0
            self.cover.sample(ending="restarted")
        elif self.left:
            self.left -= takes and pins.in_valid_i
            if not self.left:
                self.loaded = not self.swallowing
                self.cover.sample(ending="loaded" if self.loaded else "swallowed")
            self.swallowing |= bool(pins.abort_i)


class RandomFrames(BenchTest[GateEnv]):
    """Frames of a few beats, or too many to end, meet stalls, aborts, restarts and resets."""

    async def stimulus(self) -> None:
        rng, pins = self.rng, self.pins
        for _ in range(10):
            for _ in range(400):
                for name in "in_valid_i", "out_ready_i", "admit_ready_i", "loaded_ready_i":
                    setattr(pins, name, rng.random() < 0.7)
                endless = rng.getrandbits(32) << 8 & 0xFFFF_FFFF | 2
                pins.frame_words_i = rng.choice([0, 1, 2, 3, 5, 9, endless])
                pins.admit_frame_i = rng.getrandbits(FRAME_BITS)
                pins.abort_i, pins.restart_i = rng.random() < 0.08, rng.random() < 0.06
                await self.clock.cycles(1)
            await self.reset()
