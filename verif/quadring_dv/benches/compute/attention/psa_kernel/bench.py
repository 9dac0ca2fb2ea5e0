"""Each pass becomes the engine's jobs and tiles, and its sums come back through the softmax."""

import numpy as np

from quadring.spec.kernels import Pass
from quadring.spec.machine import LANES, SRAM_READ_LATENCY
from quadring_dv import (
    Beat,
    Bench,
    BenchTest,
    Env,
    Memory,
    ReadPort,
    StreamSource,
    reset_under_traffic,
    unpack_lanes,
)
from quadring_dv.benches._shared import ram_checks
from quadring_dv.benches._shared.attention_bands import SHAPES, AttentionBand, AttentionCoverage
from quadring_dv.benches._shared.attention_passes import (
    EngineJobs,
    HeadPass,
    passes_of,
    softmax_vectors,
)
from quadring_dv.benches._shared.checked_sink import SinkCheckedLater
from quadring_dv.benches._shared.lookup_server import LookupServer
from quadring_dv.benches._shared.seen_attention import SeenBand
from quadring_dv.benches._shared.seen_operands import SeenOperands
from quadring_dv.benches._shared.sram_workspace import Workspace

from .engine_player import EnginePlayer

BENCH = Bench(probes=ram_checks.PROBES)


class KernelEnv(Env):
    def build_phase(self) -> None:
        self.space = Workspace(self.rng)
        memory = Memory("memory", self)
        memory.words = self.space.words
        port = ReadPort("sram", self, memory, latency=SRAM_READ_LATENCY)
        self.operands = SeenOperands("operands", self, [port])
        LookupServer("bank", self, self.space.descriptors.__getitem__)
        self.starts = StreamSource("start", self)
        self.starts.observe(self.start_band)
        self.jobs = EngineJobs("jobs", self)
        self.jobs.segments.sink.observe(lambda _: self.jobs.expect_prefetches(self.unissued[0]))
        self.words, self.results = SinkCheckedLater("word", self), SinkCheckedLater("out", self)
        self.words.sink.observe(self.count_word)
        # In the engine, other bands' sums pass this port by.
        self.sums = StreamSource("in", self, may_retract=self.is_passive)
        self.sums.observe(self.take_sums)
        self.player = None if self.is_passive else EnginePlayer(self, self.sums, self.results.sink)
        self.cover = AttentionCoverage("band", self)
        self.clock.each_cycle(self.follow)

    def on_reset(self) -> None:
        self.band: SeenBand | None = None
        self.unissued: list[HeadPass] = []
        self.unread: list[HeadPass] = []  # passes whose tiles have not all left
        self.unsummed: list[HeadPass] = []  # and those whose sums have not all come
        self.vectors: list[list[int]] = []
        self.sums_before: np.ndarray | None = None
        self.unwritten = self.word_count = 0

    def backlog(self) -> str | None:
        is_busy = self.band or self.unread
        return f"{self.message_prefix}a band of attention has not finished" if is_busy else None

    def queue(self, band: AttentionBand) -> None:
        assert self.player is not None
        self.cover.sample_band(band)
        self.player.bands[band.uop()] = band
        self.starts.queue([{"uop": band.uop(), "frame": band.frame}])

    def start_band(self, start: Beat) -> None:
        self.check(self.band, None, "the band in hand at a start")
        self.band = SeenBand(self.operands, start.uop, start.frame)
        self.unissued = passes_of(self.band)
        self.unread += self.unissued

    def count_word(self, _: Beat) -> None:
        self.word_count += 1
        if self.word_count == self.unread[0].words:
            self.word_count = 0
            self.words.expect_all(self.unread.pop(0).tile_words())

    def take_sums(self, vector: int) -> None:
        step = self.unsummed[0]
        self.vectors.append(unpack_lanes(vector, LANES, 32, signed=True))
        if len(self.vectors) == step.band.pixels * step.sum_groups:
            sums = np.hstack(list(np.reshape(self.vectors, (step.sum_groups, -1, LANES))))
            results = softmax_vectors(step.kind, sums, step.band.tokens, self.sums_before)
            self.results.expect_all(results)
            self.unsummed, self.vectors, self.sums_before = self.unsummed[1:], [], sums

    def follow(self) -> None:
        pins = self.pins
        if pins.done_o:
            self.check([pins.finishing_o, bool(self.band)], [1, 1], "finishing a band at done_o")
            self.check([len(self.unissued), self.unwritten], [0, 0], "passes left at done_o")
            self.band = None
        if pins.issue_o:
            self.issue(self.unissued.pop(0))
        self.unwritten -= pins.written_i

    def issue(self, step: HeadPass) -> None:
        pins, writes = self.pins, step.kind != Pass.MAXIMUM
        self.check([pins.engine_ready_i, pins.finishing_o], [1, 0], "ready and finishing at issue")
        self.check(pins.writes_o, writes, "writes_o")
        self.jobs.check_issue(step)
        if step.writes_result:
            self.check(self.unwritten, 0, "passes unwritten when MIX or PRODUCT starts")
        self.unwritten += writes
        self.unsummed.append(step)
        if self.player and self.band:
            self.player.run(self.band.word, step)


class BandAfterBand(BenchTest[KernelEnv]):
    """Small bands with stalls everywhere, then one of two blocks at full speed."""

    async def stimulus(self) -> None:
        for shape in SHAPES[:-1]:
            self.env.queue(AttentionBand(self.env.space, shape))
        await self.drain()
        self.full_speed()
        self.env.queue(AttentionBand(self.env.space, SHAPES[-1]))


class ResetUnderTraffic(BenchTest[KernelEnv]):
    """No pass outlives a reset."""

    async def stimulus(self) -> None:
        await reset_under_traffic(self, self.traffic, longest=200)

    async def traffic(self) -> None:
        self.env.queue(AttentionBand(self.env.space, SHAPES[0]))
        await self.drain()


class RamsAnswer(BenchTest[KernelEnv]):
    """Its RAMs, and no others, can be read back through it."""

    simulators = ("verilator",)

    async def stimulus(self) -> None:
        await ram_checks.ask_every_ram(self, ram_checks.rams_below("attention_kernel"))
