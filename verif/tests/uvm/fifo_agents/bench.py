from pyuvm import ConfigDB, uvm_active_passive_enum, uvm_factory

from quadring_dv import (
    Agent,
    Bench,
    BenchTest,
    ConstrainedSequence,
    Listed,
    RandomBeats,
    StreamMonitor,
    StreamSink,
    VirtualSequence,
    transfer_cycles,
)
from quadring_dv.benches.common.stream_fifo import bench as fifo

BENCH = Bench(top="stream_fifo")
PASSIVE = uvm_active_passive_enum.UVM_PASSIVE


class Meddler(Agent):
    def drive(self):
        raise AssertionError("a passive agent drove")


class PassiveAgentsLeaveThePinsAlone(BenchTest[fifo.FifoEnv]):
    def build_phase(self):
        super().build_phase()
        Meddler("meddler", self.env)
        ConfigDB().set(self, "env.*", "is_active", PASSIVE)

    async def stimulus(self):
        self.pins.in_data_i, self.pins.in_valid_i = 77, 1
        await self.clock.cycles(1)
        self.pins.in_valid_i = 0
        await self.clock.cycles(40)
        self.check((self.pins.level_o, self.pins.in_data_i), (1, 77), "level and data")
        self.pins.out_ready_i = 1
        self.check(await self.env.reader.receive(), [77], "words")
        try:
            await self.env.writer.send([1])
        except RuntimeError as error:
            self.check("env.in is passive" in str(error), True, "the refusal")
        else:
            self.check("sent", "refused", "a passive source")


class Tallying(StreamMonitor):
    total = 0

    def publish(self, item):
        self.total += item
        super().publish(item)


class Eager(StreamSink):
    def willing(self):
        return True


class OneMonitorAndAnAgentAreOverridden(BenchTest[fifo.FifoEnv]):
    def build_phase(self):
        uvm_factory().set_inst_override_by_type(StreamMonitor, Tallying, "*.env.out.*")
        uvm_factory().set_type_override_by_type(StreamSink, Eager)
        ConfigDB().set(self, "env.in", "agent_options", {"rate": 1.0})
        super().build_phase()

    async def stimulus(self):
        cycles = transfer_cycles(self.env.reader)
        await Listed.run(self.env.writer, values=range(60))
        await self.drain()
        self.check(self.env.reader.monitor.total, 1770, "the total")
        self.check(type(self.env.writer.monitor), StreamMonitor, "the other monitor")
        self.check(cycles[-1] - cycles[0], 59, "cycles for 60 words of a sequence")


class NibblesOfNine(ConstrainedSequence):
    def constrain(self, item):
        item.add_rand_var("low", bits=4)
        item.add_rand_var("high", bits=4)
        item.add_constraint(lambda low, high: low + high == 9, ("low", "high"))

    def items(self):
        return (beat.high << 4 | beat.low for beat in self.solutions())


class ReadEveryThirdCycle(VirtualSequence):
    async def body(self):
        await self.together(
            NibblesOfNine.run(self.env.writer, count=12),
            Listed.run(self.env.reader, values=[0, 0, 1] * 12),
        )


class SequencesOnBothSides(BenchTest[fifo.FifoEnv]):
    async def stimulus(self):
        self.full_speed()
        await self.clock.cycles(1)
        start, cycles = self.clock.cycle, transfer_cycles(self.env.reader)
        await ReadEveryThirdCycle.run(self.env)
        words = await self.env.reader.receive(12)
        self.check(cycles, list(range(start + 3, start + 37, 3)), "cycles of the transfers")
        self.check({(word >> 4) + (word & 15) for word in words}, {9}, "sums")
        self.check(len(set(words)) > 3, True, "variety")
        await RandomBeats.run(self.env.writer, count=3, fixed={"data": 5})
        self.check(await self.env.reader.receive(3), [5, 5, 5], "fixed words")
