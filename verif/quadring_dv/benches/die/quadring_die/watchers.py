"""The modules' own environments watch each die run a network, so the module at fault fails."""

from quadring.examples import Network, example_network, yolo_like_network
from quadring_dv import Env, WatchedClock
from quadring_dv.benches._shared.every_engine_network import every_engine_network
from quadring_dv.benches._shared.ram_backdoor import die_path
from quadring_dv.benches._shared.ring_rig import PAIR, RingEnv, RingTest
from quadring_dv.benches.compute.attention.psa_kernel.bench import KernelEnv
from quadring_dv.benches.compute.compute_engine.bench import EngineEnv
from quadring_dv.benches.compute.conv.conv_w8a8_banked_engine.bench import ConvEnv
from quadring_dv.benches.compute.norm.normalizer.bench import NormalizerEnv
from quadring_dv.benches.compute.parameter_loader.bench import LoaderEnv
from quadring_dv.benches.compute.per_channel_requant.bench import RequantEnv
from quadring_dv.benches.compute.tail.tail_engine.bench import TailEnv
from quadring_dv.benches.compute.tail.topk_heap.bench import HeapEnv
from quadring_dv.benches.d2d.d2d_link.link_env import LinkEnv
from quadring_dv.benches.d2d.d2d_packetizer.bench import PacketizerEnv
from quadring_dv.benches.d2d.d2d_vc_slot_allocator.bench import AllocatorEnv
from quadring_dv.benches.memory.banked_tensor_sram.bench import SramEnv
from quadring_dv.benches.memory.export_engine.bench import ExportEnv
from quadring_dv.benches.memory.input_engine.bench import InputEnv
from quadring_dv.benches.memory.tensor_descriptor_bank.bench import BankEnv
from quadring_dv.benches.memory.tensor_sram_dma_reader.bench import ReaderEnv
from quadring_dv.benches.memory.tensor_sram_dma_writer.bench import WriterEnv
from quadring_dv.benches.schedule.local_micro_op_scheduler import bench as scheduler

# Each group shares a reset. Of two environments that fail in one cycle, the earlier is reported,
# so a part comes before its whole.
GROUPS: tuple[dict[str, type[Env]], ...] = (
    {"sram": SramEnv},
    {"inputs.writer": WriterEnv},
    {
        "scheduler": scheduler.SchedulerEnv,
        "descriptors": BankEnv,
        "compute.convolution": ConvEnv,
        "compute.attention_kernel": KernelEnv,
        "compute.u_normalizer": NormalizerEnv,
        "compute.output_stage.loader.reader": ReaderEnv,
        "compute.output_stage.loader": LoaderEnv,
        "compute.output_stage.residual_reader": ReaderEnv,
        "compute.output_stage.requant": RequantEnv,
        "compute.output_stage.writer": WriterEnv,
        "compute": EngineEnv,
        "tail.ranking.heap": HeapEnv,
        "tail.reader": ReaderEnv,
        "tail.writer": WriterEnv,
        "tail": TailEnv,
        "inputs": InputEnv,
        "outputs.reader": ReaderEnv,
        "outputs": ExportEnv,
        "sends.reader": ReaderEnv,
        "sends": ExportEnv,
        "link_writer": WriterEnv,
    },
    {
        "link.u_tx.u_packetizer": PacketizerEnv,
        "link.u_rx.u_allocator": AllocatorEnv,
        "link": LinkEnv,
    },
)
SUBSYSTEMS = {"sram": "memory", "descriptors": "memory", "scheduler": "control"}
SUBSYSTEMS |= {"compute": "compute", "tail": "compute"}


def path_of(die: int, instance: str) -> str:
    subsystem = SUBSYSTEMS.get(instance.partition(".")[0], "transfer")
    return f"{die_path(die)}.u_{subsystem}.u_{instance}"


INSTANCES = tuple(path_of(die, name) for die in (0, 1) for group in GROUPS for name in group)
WATCHES = scheduler.TURNS
PREFETCH_CYCLES = 600


class WatchedEnv(RingEnv):
    def build_phase(self) -> None:
        super().build_phase()
        self.watchers: list[dict[str, Env]] = [{} for _ in range(self.machine.dies)]
        for die, envs in enumerate(self.watchers):
            for group in GROUPS:
                clock = WatchedClock(
                    path_of(die, next(iter(group))), self, clock_of=path_of(die, "sram")
                )
                for instance, env in group.items():
                    envs[instance] = env.watching(path_of(die, instance), self, clock=clock)


class WatchedTest(RingTest[WatchedEnv]):
    only_with = PAIR
    timeout_cycles = 250_000

    def is_tracing(self) -> bool:
        """The watchers fail before a trace would."""
        return False

    async def run_frames(self, network: Network, count: int) -> None:
        await self.load(self.compile(network))
        self.queue_frames(count)
        while self.env.results.pending:
            await self.clock.cycles(100)
        await self.forget_prefetches()
        await self.finish_frames(count)

    async def forget_prefetches(self) -> None:
        """Each die fetches parameters for a frame that never comes, until they fill it."""
        await self.clock.cycles(PREFETCH_CYCLES)
        for envs in self.env.watchers:
            envs["compute.output_stage.loader.reader"].reset_models()


class WatchedEngines(WatchedTest):
    """A small network with every opcode is right at the ports of every module that is watched."""

    async def stimulus(self) -> None:
        await self.run_frames(every_engine_network(self.rng.getrandbits(16)), 3)


class WatchedOperators(WatchedTest):
    """So is the network with every operator."""

    async def stimulus(self) -> None:
        await self.run_frames(example_network(self.rng.getrandbits(16), 12, with_norm=True), 2)


class WatchedDetector(WatchedTest):
    """So is the detector with every YOLO26 block."""

    async def stimulus(self) -> None:
        await self.run_frames(yolo_like_network(self.rng.getrandbits(16)), 1)
