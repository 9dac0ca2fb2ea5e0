"""The verification library. A bench imports everything it needs from here."""

from quadring_dv.agents.axi_lite import AxiLiteMaster, AxiResponse
from quadring_dv.agents.memory import Memory, ReadPort, WritePort
from quadring_dv.agents.stream import StreamItem, StreamMonitor, StreamSink, StreamSource
from quadring_dv.tb.base import BenchTest, Env
from quadring_dv.tb.bench import Bench, Config, Fsm
from quadring_dv.tb.checks import CheckError
from quadring_dv.tb.clocking import ClockDomain
from quadring_dv.tb.covergroup import BOOL, Covergroup
from quadring_dv.tb.scoreboard import Scoreboard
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
    "AxiLiteMaster",
    "AxiResponse",
    "Beat",
    "Bench",
    "BenchTest",
    "CheckError",
    "ClockDomain",
    "Config",
    "Covergroup",
    "Env",
    "Fsm",
    "Memory",
    "ReadPort",
    "Scoreboard",
    "StreamItem",
    "StreamMonitor",
    "StreamSink",
    "StreamSource",
    "WritePort",
    "pack_lanes",
    "random_word",
    "random_words",
    "to_signed",
    "unpack_lanes",
]
