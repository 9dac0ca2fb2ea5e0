"""Programs that no compiler would emit. `make bench ONLY=programs` runs a thousand more."""

from quadring.run.model import MachineModel
from quadring.spec.oasm import SEQUENCER_STATUS
from quadring.spec.registers import REGISTERS
from quadring_dv.benches._shared.ring_bands import as_words
from quadring_dv.benches._shared.ring_rig import RingEnv, RingTest
from quadring_dv.benches._shared.whole_networks import as_frame
from quadring_dv.programs import beyond_the_compiler, random_program

FRAMES = 3


class RandomPrograms(RingTest[RingEnv]):
    """Random UOPs, descriptors and OASM give the machine model's results."""

    simulators = ("verilator",)

    async def stimulus(self) -> None:
        env = self.env
        for operations, directed in (0, beyond_the_compiler), (5, None):
            bundle, frames = random_program(self.rng, env.machine, operations, FRAMES, directed)
            names = [output.name for output in bundle.outputs]
            await self.load(bundle)
            for frame, result in zip(frames, MachineModel(bundle).run(frames), strict=True):
                if env.probes:
                    env.probes.expect(frame)
                env.results.expect(dict(zip(names, bundle.split_results(result), strict=True)))
                env.tensors.queue(as_frame(as_words(frame)))
            await self.drain()
            # A program halts when one of its instructions gives a wrong value.
            for die in range(env.machine.dies):
                status = await env.bus.read(REGISTERS["SEQUENCER_STATUS"].address(die))
                self.check(SEQUENCER_STATUS.unpack(status)["faults"], 0, f"die {die}'s OASM faults")
