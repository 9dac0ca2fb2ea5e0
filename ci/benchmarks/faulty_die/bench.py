"""The die's `WatchedEngines` test three ways: bare, traced, and watched."""

import json
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path

from quadring.bundle import Bundle
from quadring.run.camera import CameraSettings
from quadring.run.diagnosis.program import Program
from quadring.run.model import UopRun
from quadring.spec.uop import Queue
from quadring_dv.benches._shared.ring_rig import RingEnv
from quadring_dv.benches.die.quadring_die import bench as die_bench
from quadring_dv.benches.die.quadring_die import watchers

BENCH = replace(
    die_bench.BENCH, root=Path(die_bench.__file__).parent, configs=die_bench.BENCH.configs[1:]
)
IN_FLIGHT_FILE = "in_flight.json"


class Bare(watchers.WatchedEngines):
    """Only the results are checked."""

    def build_phase(self) -> None:
        self.env = RingEnv("env", self)

    async def forget_prefetches(self) -> None:
        """No environment is watching them."""


class Traced(Bare):
    """As the second run after a wrong result."""

    def is_tracing(self) -> bool:
        return True


class Watched(watchers.WatchedEngines):
    """Keeps a file of the UOPs in flight, by counting handshakes. It uses no model of a result."""

    async def load(self, bundle: Bundle, camera: CameraSettings | None = None) -> None:
        self.program = Program(bundle)
        self.words_delivered = 0
        for die, envs in enumerate(self.env.watchers):
            envs["scheduler"].clock.each_cycle(partial(self.count, die))
        self.save()
        await super().load(bundle, camera)

    def count(self, die: int) -> None:
        envs = self.env.watchers[die]
        pins, is_written = envs["scheduler"].pins, envs["link_writer"].pins.done_o
        issued, done = pins.issue_valid_o & pins.issue_ready_i, pins.done_i
        if envs["link_writer"].pins.sram_gnt_i:
            self.words_delivered += 1
        if issued or done or is_written:
            self.program.issued += Counter({(die, q): issued >> q & 1 for q in Queue})
            self.program.completed += Counter({(die, q): done >> q & 1 for q in Queue})
            self.save()

    def undelivered(self) -> list[UopRun]:
        """Of two dies, only the first sends bands."""
        program, engine, words, sends = self.program, (0, Queue.SEND), 0, []
        for run in (program.nth(engine, n) for n in range(program.issued[engine])):
            uop = program.uop(run)
            ring = program.descriptors[0][uop["body"]["descriptor"]]
            words += uop["rows"] * ring.row_words * ring.groups
            if words > self.words_delivered:
                sends.append(run)
        return sends

    def save(self) -> None:
        program, uops = self.program, {"link": self.undelivered()}
        for engine in program.issuing:
            name, issued = f"{engine[0]} {engine[1].name}", program.issued[engine]
            uops[name] = [program.nth(engine, n) for n in range(program.completed[engine], issued)]
            uops[f"{name} next"] = [program.nth(engine, issued)]
        Path(IN_FLIGHT_FILE).write_text(json.dumps(uops))
