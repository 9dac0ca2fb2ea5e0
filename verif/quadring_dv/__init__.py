"""The verification library. A bench imports everything it needs from here."""

from quadring.spec.layout import Field, layout
from quadring.spec.registers import Access, Register
from quadring_dv.agents.axi_lite import AxiLiteMaster, AxiResponse
from quadring_dv.agents.dvp import DvpSensor
from quadring_dv.agents.memory import Memory, ReadPort, WritePort
from quadring_dv.agents.registers import RegisterModel
from quadring_dv.agents.stream import StreamItem, StreamSink, StreamSource
from quadring_dv.agents.stream_monitor import StreamMonitor, StreamOptions
from quadring_dv.tb.agent import Agent
from quadring_dv.tb.base import BenchTest, Env
from quadring_dv.tb.bench import Bench, CocotbTests, Config, Fsm
from quadring_dv.tb.checks import CheckError, check
from quadring_dv.tb.clocking import ClockDomain, Clocked, domain_of
from quadring_dv.tb.context import rng_for
from quadring_dv.tb.covergroup import BOOL, Covergroup
from quadring_dv.tb.scoreboard import Scoreboard
from quadring_dv.tb.signals import Pins, Signal, find_signal
from quadring_dv.tb.stress import reset_under_traffic, runs_from, transfer_cycles
from quadring_dv.tb.values import (
    Beat,
    pack_lanes,
    random_word,
    random_words,
    to_signed,
    unpack_lanes,
)

__all__ = [
    "BOOL",
    "Access",
    "Agent",
    "AxiLiteMaster",
    "AxiResponse",
    "Beat",
    "Bench",
    "BenchTest",
    "CheckError",
    "ClockDomain",
    "Clocked",
    "CocotbTests",
    "Config",
    "Covergroup",
    "DvpSensor",
    "Env",
    "Field",
    "Fsm",
    "Memory",
    "Pins",
    "ReadPort",
    "Register",
    "RegisterModel",
    "Scoreboard",
    "Signal",
    "StreamItem",
    "StreamMonitor",
    "StreamOptions",
    "StreamSink",
    "StreamSource",
    "WritePort",
    "check",
    "domain_of",
    "find_signal",
    "layout",
    "pack_lanes",
    "random_word",
    "random_words",
    "reset_under_traffic",
    "rng_for",
    "runs_from",
    "to_signed",
    "transfer_cycles",
    "unpack_lanes",
]
