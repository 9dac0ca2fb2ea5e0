"""Drives the checker's own ports. Each test but `Legal` and `Excused` breaks one rule."""

from cocotb.types import LogicArray

from quadring_dv import BenchTest

ADDRESS = {"awvalid": 1, "awready": 1}
DATA = {"wvalid": 1, "wready": 1}
READ = {"arvalid": 1, "arready": 1}
ANSWER = {"bvalid": 1, "bready": 1}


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


Legal = script(
    DATA | READ,
    {"awvalid": 1, "awaddr": 4, "rvalid": 1, "rdata": 9},
    ADDRESS | {"awaddr": 4, "rvalid": 1, "rready": 1, "rdata": 9},
    ANSWER | {"bresp": 2},
)
Excused = script({"awvalid": 1}, {"excused": 1})
DropsAw = script({"awvalid": 1})
DropsB = script(ADDRESS | DATA, {"bvalid": 1})
ChangesW = script({"wvalid": 1}, DATA | {"wstrb": 1})
ChangesAr = script({"arvalid": 1}, READ | {"araddr": 4})
ChangesR = script(READ, {"rvalid": 1}, {"rvalid": 1, "rready": 1, "rdata": 1})
AnswersWithoutData = script(ADDRESS, ANSWER)
AnswersWithoutAddress = script(DATA, ANSWER)
AnswersReadAtOnce = script(READ | {"rvalid": 1, "rready": 1})
AnswersWriteExclusively = script(ADDRESS | DATA, ANSWER | {"bresp": 1})
AnswersReadExclusively = script(READ, {"rvalid": 1, "rready": 1, "rresp": 1})
UnknownValid = script({"arvalid": "X"})
UnknownReady = script({"arvalid": 1, "arready": "X"}, READ)
UnknownPayload = script(READ | {"araddr": "X"})
