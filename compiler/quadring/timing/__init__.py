"""OASM: the assembler, the sequencer's model, and the compiler from timed sequences to programs."""

from typing import TYPE_CHECKING

from quadring.lazy import on_first_use
from quadring.timing.assembler import assemble, disassemble
from quadring.timing.calls import OasmCall, words_of
from quadring.timing.compiler import compile_to_oasm_calls
from quadring.timing.morphism import Channel, Morphism, TimingError, identity, parallel, sequence
from quadring.timing.operations import (
    await_issue,
    black_box,
    deadline,
    engine,
    engine_disable,
    engine_enable,
    engine_gap,
    engine_init,
    load,
    load_external,
    loaded,
    pin,
    play,
    pulse,
    sync,
    sync_master,
    sync_slave,
    ttl_init,
    ttl_off,
    ttl_on,
)

if TYPE_CHECKING:
    from quadring.timing.release import Sequences
else:  # it imports the scheduler
    __getattr__ = on_first_use(__name__, Sequences="release")

__all__ = [
    "Channel",
    "Morphism",
    "OasmCall",
    "Sequences",
    "TimingError",
    "assemble",
    "await_issue",
    "black_box",
    "compile_to_oasm_calls",
    "deadline",
    "disassemble",
    "engine",
    "engine_disable",
    "engine_enable",
    "engine_gap",
    "engine_init",
    "identity",
    "load",
    "load_external",
    "loaded",
    "parallel",
    "pin",
    "play",
    "pulse",
    "sequence",
    "sync",
    "sync_master",
    "sync_slave",
    "ttl_init",
    "ttl_off",
    "ttl_on",
    "words_of",
]
