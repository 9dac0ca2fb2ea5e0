"""The subsystem between an SRAM and cocotbext-axi's RAM, which is the witness of what it moves."""

import logging
from collections.abc import Iterator
from random import Random
from typing import Any

from cocotbext.axi import AxiBus, AxiRam

from quadring.spec.external import EXTERNAL_SETTINGS, EXTERNAL_STATUS, PAGE_WORDS
from quadring.spec.frames import WRITE_PERMIT
from quadring.spec.machine import SRAM_READ_LATENCY, WORD_BYTES
from quadring_dv import Env, Memory, ReadPort, WritePort
from quadring_dv.benches._shared.subsystem_ports import Engine, Struct

SRAM_CONSTANTS, SRAM_WORDS = 1000, 4000
IMAGE_WORDS, EXTERNAL_WORDS = 1200, 2400
CHANNELS = ("aw", "w", "b", "ar", "r")


def spells(rng: Random) -> Iterator[bool]:
    """Whether a channel pauses in each cycle. Long pauses let reads and writes overtake."""
    while True:
        chance = rng.choice([0, 0, 0.3, 0.7, 1])
        yield from (rng.random() < chance for _ in range(rng.randint(1, 30)))


class PortEnv(Env):
    def build_phase(self) -> None:
        self.sram = Memory("sram", self, size=SRAM_WORDS)
        self.writes = WritePort("write", self, self.sram, may_retract=True)
        self.reads = ReadPort("read", self, self.sram, latency=SRAM_READ_LATENCY, may_retract=True)
        self.fetch, self.spill = Engine("fetch", self), Engine("spill", self)
        self.permit = Struct("permit_i", WRITE_PERMIT)
        self.settings = Struct("settings_i", EXTERNAL_SETTINGS)
        self.status = Struct("status_o", EXTERNAL_STATUS)

        logging.getLogger(f"cocotb.{self.dut._name}.axi").setLevel(logging.ERROR)
        bus = AxiBus.from_prefix(self.dut, "axi")
        self.ram = AxiRam(bus, self.dut.clk_i, self.dut.rst_ni, False, size=1 << 32)
        self.base_page = self.rng.randrange((1 << 20) - EXTERNAL_WORDS // PAGE_WORDS - 1)
        self.ram.write(self._byte(0), self.rng.randbytes(EXTERNAL_WORDS * WORD_BYTES))
        for name in CHANNELS:
            self.channel(name).queue_occupancy_limit = 40
        self.may_fault = False
        self.clock.each_cycle(self.check_reports)

    def on_reset(self) -> None:
        self.permit.set(first=SRAM_CONSTANTS, limit=SRAM_WORDS, aborted=0)
        self.settings.set(base_page=self.base_page, constants=IMAGE_WORDS, words=EXTERNAL_WORDS)

    def channel(self, name: str) -> Any:
        side = self.ram.read_if if name in ("ar", "r") else self.ram.write_if
        return getattr(side, f"{name}_channel")

    def stall_at_random(self) -> None:
        for name in CHANNELS:
            self.channel(name).set_pause_generator(spells(Random(self.rng.random())))

    def _byte(self, word: int) -> int:
        return (self.base_page * PAGE_WORDS + word) * WORD_BYTES

    def external(self, word: int) -> int:
        return int.from_bytes(self.ram.read(self._byte(word), WORD_BYTES), "little")

    def faults(self) -> list[str]:
        names = [field.name for field in EXTERNAL_STATUS.fields if field.name != "busy"]
        engines = [each.name for each in (self.fetch, self.spill) if each.response["bad_write"]]
        return [name for name in names if self.status[name]] + engines

    def check_reports(self) -> None:
        pins = self.pins
        for engine, wants, granted in (
            (self.fetch, pins.write_req_o, pins.write_gnt_i),
            (self.spill, pins.read_req_o, pins.read_gnt_i),
        ):
            shown = [engine.response["moves"], engine.response["refused"]]
            self.check(shown, [granted, wants > granted], f"the activity of {engine.name}")
        if not self.may_fault:
            self.check(self.faults(), [], "the faults")
