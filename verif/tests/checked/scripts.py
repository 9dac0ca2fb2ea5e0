"""A test that gives a checker's inputs their values cycle by cycle."""

from cocotb.types import LogicArray

from quadring_dv import BenchTest


def script(*cycles):
    class Script(BenchTest):
        async def stimulus(self):
            for before, now in zip(({}, *cycles), (*cycles, {}), strict=True):
                for name, value in (dict.fromkeys(before, 0) | now).items():
                    port = self.dut[f"{name}_i"]
                    port.value = LogicArray("X" * len(port)) if value == "X" else value
                await self.clock.cycles(1)
            self.check(self.pins.rst_ni, 1, "rst_ni")

    return Script
