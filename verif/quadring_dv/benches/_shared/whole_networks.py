"""What the benches of a die and of the ring share: compile a network, load it, stream frames."""

import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import ClassVar, TypeVar

import numpy as np

from quadring.backend.build import build_bundle
from quadring.bundle import Bundle
from quadring.bundle.contents import memory_bytes
from quadring.examples import Network
from quadring.onnx_import import import_model
from quadring.quantize import HostInterface, quantize_model
from quadring.quantize.graph import IntegerGraph
from quadring.quantize.reference import run_graph
from quadring.run.camera import CameraSettings
from quadring.run.driver import Expect, Image, Writes, start_sequence
from quadring.schedule import Banding
from quadring.spec.machine import WORD_BYTES, Machine
from quadring.spec.registers import REGISTERS, LoadTarget
from quadring.timing.release import Sequences
from quadring_dv import (
    AxiLiteMaster,
    Beat,
    BenchTest,
    Config,
    Env,
    Scoreboard,
    StreamSink,
    StreamSource,
)
from quadring_dv.benches._shared.die_probes import DieProbes
from quadring_dv.benches._shared.ring_bands import as_words

# Bands of a row or two, so that even a small network wraps its rings and waits for grants.
FINE_BANDS = Banding(waves=4, least_pixels=8, least_cycles=1)


def small_machine(dies: int, only: str | None = None, external_memory: bool = False) -> Config:
    machine = Machine(
        dies, 1000 // dies, uops=512, descriptors=96, oasm_words=600, sync_counters=16
    )
    return Config(only=only, **replace(machine, external_memory=external_memory).parameters)


def as_frame(words: Sequence[int]) -> list[Beat]:
    return [Beat(data=word, last=at == len(words) - 1) for at, word in enumerate(words)]


class NetworkEnv(Env):
    """A subclass makes `bus`, `tensors` and `sink`."""

    bus: AxiLiteMaster
    tensors: StreamSource
    sink: StreamSink
    bundle: Bundle
    probes: DieProbes | None = None

    def build_phase(self) -> None:
        self.results = Scoreboard("results", self)
        sizes = (self.parameter(name) for name in Machine().parameters)
        # Dies that have a port to external memory also run the bundles that do without it.
        self.machine = replace(Machine(*sizes), external_memory=False)

    def connect_phase(self) -> None:
        self.sink.observe(self.collect)

    def on_reset(self) -> None:
        self._frame = b""

    def collect(self, beat: Beat) -> None:
        self._frame += beat.data.to_bytes(WORD_BYTES, "little")
        is_last = len(self._frame) == self.bundle.result_words * WORD_BYTES
        self.check(beat, {"last": int(is_last), "user": 0}, "the marks on a result's word")
        if is_last:
            if self.probes:
                self.probes.check_result(self._frame)
            names = (output.name for output in self.bundle.outputs)
            self.results.actual(
                dict(zip(names, self.bundle.split_results(self._frame), strict=True))
            )
            self._frame = b""


EnvT = TypeVar("EnvT", bound=NetworkEnv)


class NetworkTest(BenchTest[EnvT]):
    timeout_cycles: ClassVar[int] = 400_000  # a seed may draw slow clocks and a large network
    timeout_seconds: ClassVar[float] = 900
    injects_faults: ClassVar[bool] = False
    goal: ClassVar[str] = "throughput"
    streaming_depth: ClassVar[int | None] = None  # compiles for such banks, with external memory
    graph: IntegerGraph
    interface: HostInterface

    def compile(self, network: Network, sequences: Sequences | None = None) -> Bundle:
        with tempfile.TemporaryDirectory() as folder:
            model, samples = network.write(Path(folder))
            quantized = quantize_model(import_model(model), calibration=samples, method="minmax")
        self.graph, self.interface = quantized.graph, quantized.interface
        if self.streaming_depth is None:
            return build_bundle(
                self.graph, self.env.machine, FINE_BANDS, goal=self.goal, sequences=sequences
            )
        machine = replace(self.env.machine, external_memory=True)
        cramped = replace(machine, bank_depth=self.streaming_depth)
        return replace(build_bundle(self.graph, cramped, sequences=sequences), machine=machine)

    async def load(self, bundle: Bundle, camera: CameraSettings | None = None) -> None:
        self.env.bundle = bundle.with_camera() if camera else bundle
        if self.env.probes:
            self.env.probes.stop()
        if not self.injects_faults and self.is_tracing():
            self.env.probes = DieProbes(self.env.bundle, bool(self.parameter("ExternalMemory")))
        await self.follow(start_sequence(bundle, camera, with_tlast=True))

    async def load_with_program(self, bundle: Bundle, program: list[int]) -> None:
        """In place of die 0's own."""
        first, *others = bundle.dies
        memories = first.memories | {LoadTarget.OASM: memory_bytes(LoadTarget.OASM, program)}
        await self.load(replace(bundle, dies=(replace(first, memories=memories), *others)))

    async def follow(self, steps: Iterable[Writes | Expect | Image]) -> None:
        for step in steps:
            match step:
                case Writes(pairs):
                    await self.env.bus.write_all(pairs.tolist())
                case Image():
                    self.place(step)
                case Expect(address, value, meaning, poll, mask):
                    while (found := await self.env.bus.read(address) & mask) != value and poll:
                        await self.clock.cycles(50)
                    self.check(found, value, meaning)

    def place(self, image: Image) -> None:
        raise NotImplementedError("This bench has no external memory.")

    def hint(self) -> str | None:
        return self.env.probes.explain_hang() if self.env.probes else None

    def expect_result(self, stored: np.ndarray) -> None:
        """The integer graph's, for this input."""
        if self.env.probes:
            channels = self.env.bundle.input.channels
            self.env.probes.expect(self.env.bundle.input.to_stream(stored[..., :channels]))
        values, outputs = run_graph(self.graph, stored), self.env.bundle.outputs
        self.env.results.expect({output.name: values[output.name] for output in outputs})

    def queue_frames(self, count: int, low: int = -128, high: int = 127) -> None:
        bundle = self.env.bundle
        image, numbers = self.graph.input, np.random.default_rng(self.rng.getrandbits(64))
        for _ in range(count):
            stored = numbers.integers(low, high + 1, (image.height, image.width, image.channels))
            self.expect_result(stored)
            self.env.tensors.queue(as_frame(as_words(bundle.input.to_stream(stored))))

    async def total(self, register: str) -> int:
        dies = range(self.env.machine.dies)
        return sum([await self.env.bus.read(REGISTERS[register].address(die)) for die in dies])
