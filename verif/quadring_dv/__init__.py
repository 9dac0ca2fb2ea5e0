"""The verification library. A bench imports everything it needs from here."""

from quadring.spec.layout import Field, layout
from quadring.spec.registers import Access, Register
from quadring_dv.agents.axi_lite import AxiLiteDriver, AxiLiteMaster
from quadring_dv.agents.axi_lite_monitor import AxiLiteMonitor, AxiResponse
from quadring_dv.agents.dvp import DvpDriver, DvpMonitor, DvpSensor
from quadring_dv.agents.memory import GrantDriver, Memory, PortMonitor, ReadPort, WritePort
from quadring_dv.agents.registers import RegisterModel
from quadring_dv.agents.sequences import (
    ConstrainedSequence,
    Driver,
    ItemSequence,
    Listed,
    RandomBeats,
    Sequencer,
    StallBursts,
    StreamItem,
    Transactor,
    VirtualSequence,
)
from quadring_dv.agents.stream import StreamSink, StreamSource
from quadring_dv.agents.stream_drivers import ReadyDriver, StreamDriver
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
from quadring_dv.tb.watched_clock import WatchedClock

__all__ = [
    "BOOL",
    "Access",
    "Agent",
    "AxiLiteDriver",
    "AxiLiteMaster",
    "AxiLiteMonitor",
    "AxiResponse",
    "Beat",
    "Bench",
    "BenchTest",
    "CheckError",
    "ClockDomain",
    "Clocked",
    "CocotbTests",
    "Config",
    "ConstrainedSequence",
    "Covergroup",
    "Driver",
    "DvpDriver",
    "DvpMonitor",
    "DvpSensor",
    "Env",
    "Field",
    "Fsm",
    "GrantDriver",
    "ItemSequence",
    "Listed",
    "Memory",
    "Pins",
    "PortMonitor",
    "RandomBeats",
    "ReadPort",
    "ReadyDriver",
    "Register",
    "RegisterModel",
    "Scoreboard",
    "Sequencer",
    "Signal",
    "StallBursts",
    "StreamDriver",
    "StreamItem",
    "StreamMonitor",
    "StreamOptions",
    "StreamSink",
    "StreamSource",
    "Transactor",
    "VirtualSequence",
    "WatchedClock",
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
