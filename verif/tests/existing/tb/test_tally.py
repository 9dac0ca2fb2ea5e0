"""Plain cocotb and pyuvm tests, which know nothing of Quadring. Only `is_wrong` fails."""

import os
import random
from pathlib import Path

import cocotb
import pyuvm
from cocotb.clock import Clock
from cocotb.regression import SimFailure
from cocotb.triggers import ClockCycles, FallingEdge
from tally_model import total_of

WIDTH = len(cocotb.top.total)


async def add_up(dut, amounts):
    Clock(dut.clk, 10, "ns").start()
    dut.rst.value, dut.amount.value = 1, 0
    await ClockCycles(dut.clk, 2)
    await FallingEdge(dut.clk)
    dut.rst.value = 0
    for amount in amounts:
        dut.amount.value = amount
        await FallingEdge(dut.clk)
    return int(dut.total.value)


@cocotb.test()
@cocotb.parametrize(bits=[1, WIDTH - 2])
async def adds(dut, bits):
    amounts = [random.getrandbits(bits) for _ in range(int(cocotb.plusargs["rounds"]))]
    assert await add_up(dut, amounts) == total_of(amounts, WIDTH)


@cocotb.test()
async def wraps(dut):
    amounts = [int(word) for word in Path("amounts.txt").read_text().split()]
    assert await add_up(dut, amounts) == total_of(amounts, int(os.environ["PARAM_WIDTH"]))
    assert dut.adder.left.value == dut.total.value


@cocotb.test()
async def is_wrong(dut):
    total = await add_up(dut, [1])
    assert total == 5


@cocotb.test(expect_fail=True)
async def is_known_to_be_wrong(dut):
    dut._log.error("this is known")
    assert await add_up(dut, [1]) == 5


@cocotb.test(skip=True)
async def is_switched_off(dut):
    raise NotImplementedError


@pyuvm.test()
class StartsAtThree(pyuvm.uvm_test):
    async def run_phase(self):
        self.raise_objection()
        assert await add_up(cocotb.top, []) == int(os.environ.get("TALLY_START", 3))
        self.drop_objection()


@cocotb.test(expect_error=SimFailure)
async def stops_on_a_forbidden_amount(dut):
    await add_up(dut, [77, 0])
