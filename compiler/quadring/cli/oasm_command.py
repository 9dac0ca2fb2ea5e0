"""Assemble, disassemble or run a program in OASM, the language of a die's sequencer."""

import argparse
import json
import re
from pathlib import Path

from quadring.errors import QuadringError
from quadring.files import read_text
from quadring.run.batch import TARGETS
from quadring.run.pins import MOST_CYCLES, trace_pins
from quadring.timing.assembler import AssemblyError, assemble, disassemble, statements

EXAMPLES = """examples:
  quadring oasm asm strobe.oasm > strobe.hex
  quadring oasm disasm strobe.hex
  quadring oasm run strobe.hex --on rtl
"""
_WORD = re.compile(r"(0[xX])?[0-9a-fA-F]{8}")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    for name, summary in (
        ("asm", "turn text into hex words, one per line"),
        ("disasm", "turn hex words into text"),
        ("run", "run hex words, and print each edge as [cycle, pin, level] in a JSON list"),
    ):
        action = actions.add_parser(name, help=summary, description=summary)
        action.add_argument("file", type=Path, metavar="FILE")
    action.add_argument(
        "--on", choices=TARGETS, default="model", help="a Python model, or the RTL (default: model)"
    )
    action.add_argument("--cycles", type=int, metavar="N", help="stop after this many cycles")


def _words(text: str) -> list[tuple[int, int]]:
    """Each with the number of its line."""
    tokens = [(line, token) for line, each in statements(text) for token in each]
    for line, token in tokens:
        if not _WORD.fullmatch(token):
            raise AssemblyError(
                f"line {line}: {token[:20]!r} is not 8 hex digits. `quadring oasm asm` makes those."
            )
    return [(line, int(token, 16)) for line, token in tokens]


def _disassembled(line: int, word: int) -> str:
    try:
        return disassemble(word)
    except AssemblyError as error:
        raise AssemblyError(f"line {line}: {error}") from None


def _run(words: list[int], on: str, cycles: int | None) -> str:
    if cycles is not None and not 0 < cycles < 1 << 63:
        raise QuadringError(f"--cycles is {cycles}; it must be 1 or more.")
    trace = trace_pins(words, on, cycles or MOST_CYCLES)
    if trace.faults:
        names = ", ".join(fault.name for fault in trace.faults)
        raise QuadringError(f"The sequencer stopped with {names}. See docs/oasm.md.")
    if not trace.ended and cycles is None:
        raise QuadringError(f"It still runs after {MOST_CYCLES:,} cycles. Choose --cycles.")
    return json.dumps(trace.edges)


def execute(options: argparse.Namespace) -> None:
    text = read_text(options.file)
    try:
        if options.action == "asm":
            lines = [f"{word:08X}" for word in assemble(text)]
        elif options.action == "disasm":
            lines = [_disassembled(line, word) for line, word in _words(text)]
        else:
            lines = [_run([word for _, word in _words(text)], options.on, options.cycles)]
    except QuadringError as error:
        raise QuadringError(f"{options.file}: {error}") from None
    for line in lines:
        print(line)
