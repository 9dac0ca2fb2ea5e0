"""`Counts` and `RecordsItsStimulus` pass. Every other test must not."""

import logging
import os
import signal
from pathlib import Path

import pyuvm

from quadring_dv import Bench, BenchTest, Covergroup, Env, Fsm, Scoreboard

BENCH = Bench(fsms=[Fsm("state_q", {"Idle": ["Counting"], "Counting": ["Done"], "Done": []})])


class CounterEnv(Env):
    def build_phase(self):
        self.counts = Scoreboard("counts", self)
        self.cover = Covergroup("counter", self, count={"three": 3, "nine": 9})
        self.cover.illegal("count", range(200, 256))


class Counts(BenchTest[CounterEnv]):
    async def stimulus(self):
        self.pins.enable_i = 1
        await self.clock.cycles(4)
        self.pins.enable_i = 0
        self.env.cover.sample(count=self.pins.count_o)
        self.check(self.pins.count_o, 3, "count_o")
        await self.misbehave()

    async def misbehave(self):
        pass


class RecordsItsStimulus(Counts):
    async def misbehave(self):
        initial_state = self.dut.never_set_o.value
        Path("stimulus.txt").write_text(
            f"{self.rng.random()} {self.env.rng.random()} {initial_state}"
        )


class Mismatches(Counts):
    async def misbehave(self):
        self.env.cover.sample(count=9)
        self.env.counts.expect({"count": 77})
        self.env.counts.actual({"count": self.pins.count_o})


class LogsAnError(Counts):
    async def misbehave(self):
        self.logger.error("something is wrong")


class RaisesNoObjection(Counts):
    async def run_phase(self):
        self.check(1, 1, "a check before time passes")
        await self.clock.cycles(10)
        self.check(1, 2, "a check that is never reached")


class TripsAnAssertion(Counts):
    async def misbehave(self):
        self.pins.fail_assertion_i = 1


class Register(pyuvm.uvm_reg):
    def __init__(self):
        super().__init__("register", 8)

    def build(self):
        pyuvm.uvm_reg_field("value").configure(self, 8, 0, "RW", False, 0, True, False, False)


class Adapter(pyuvm.uvm_reg_adapter):
    def reg2bus(self, operation):
        return pyuvm.uvm_sequence_item("read")

    def bus2reg(self, item, operation):
        operation.data = item.data
        operation.status = pyuvm.uvm_status_e.UVM_IS_OK


class MirrorsAWrongRegister(Counts):
    def build_phase(self):
        super().build_phase()
        self.sequencer = pyuvm.uvm_sequencer("sequencer", self)

    async def answer_reads(self):
        item = await self.sequencer.seq_item_export.get_next_item()
        item.data = self.pins.count_o
        self.sequencer.seq_item_export.item_done()

    async def misbehave(self):
        block, register = pyuvm.uvm_reg_block("block"), Register()
        register.configure(block)
        register.build()
        address_map = block.create_map("map", 0, 1, pyuvm.uvm_endianness_e.UVM_LITTLE_ENDIAN)
        address_map.add_reg(register, 0, "RW")
        block.lock_model()
        block.reset()
        address_map.set_sequencer(self.sequencer, Adapter("adapter"))
        address_map.set_auto_predict(True)
        self.start(self.answer_reads())
        status = await register.mirror(pyuvm.uvm_check_e.UVM_CHECK)
        logging.getLogger("test").info("mirror returned %s", status.name)


class ChecksNothing(BenchTest):
    async def stimulus(self):
        await self.clock.cycles(5)


class Crashes(Counts):
    async def misbehave(self):
        os.kill(os.getpid(), signal.SIGSEGV)


class ExitsQuietly(Counts):
    async def misbehave(self):
        os._exit(0)


class FinishesEarly(Counts):
    async def misbehave(self):
        self.pins.finish_i = 1


class SpinsInZeroTime(Counts):
    timeout_seconds = 2

    async def misbehave(self):
        while True:
            pass


class WaitsToBeInterrupted(Counts):
    async def misbehave(self):
        Path("pid.tmp").write_text(str(os.getpid()))
        Path("pid.tmp").rename("pid")
        signal.pause()


class LosesAnItem(Counts):
    timeout_cycles = 100

    async def misbehave(self):
        self.env.counts.expect(0xAB)


class GetsAnExtraItem(Counts):
    async def misbehave(self):
        self.env.counts.actual(0xCD)


class HidesAnExtraItemBehindReset(GetsAnExtraItem):
    async def misbehave(self):
        await super().misbehave()
        await self.reset()


class LeaksAnObjection(Counts):
    timeout_cycles = 100

    async def misbehave(self):
        self.raise_objection()


class FailsInTheBackground(Counts):
    async def misbehave(self):
        async def fail():
            await self.clock.cycles(2)
            raise KeyError("lost")

        self.start(fail())


class SamplesAnIllegalValue(Counts):
    async def misbehave(self):
        self.env.cover.sample(count=201)


class TakesAnUndeclaredArc(Counts):
    async def misbehave(self):
        await self.reset()
        self.pins.skip_state_i = 1


class ReadsAnUnknown(Counts):
    simulators = ("icarus",)

    async def misbehave(self):
        self.check(self.pins.never_set_o, 0, "never_set_o")


class SkipsItself(Counts):
    async def misbehave(self):
        self.skip("it does not apply")
