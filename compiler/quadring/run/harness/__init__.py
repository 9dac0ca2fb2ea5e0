"""Builds the C++ harnesses around the RTL, once for each machine and version of the sources."""

import hashlib
import os
import shutil
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path

from quadring.errors import QuadringError
from quadring.spec.machine import MAX_DIES, Machine
from quadring.spec.uop import Queue
from quadring.toolchain import cache_root, file_lock, find_tool, rtl_sources, tool_environment
from quadring.toolchain.waves import wave_flags

_FOLDER = Path(__file__).parent
_RING, _HARNESS = "quadring_ring", _FOLDER / "harness.cpp"
_FLAGS = (
    *("--cc", "--exe", "--build", "-O3", "-o", "harness"),
    *("--output-split-cfuncs", "1000"),
    *("--x-assign", "fast", "--x-initial", "unique", "--no-assert", "-Wno-fatal"),
    *("-MAKEFLAGS", "OPT_FAST=-O2", "-MAKEFLAGS", "OPT_GLOBAL=-O2"),
    # Verilator's makefile refuses a folder with a space, though all our paths are relative.
    *("-MAKEFLAGS", "CURDIR=."),
)
# An export runs only a few small frames, so a quick build matters more than a quick run.
_EXPORT_FLAGS = ("--default-language", "1364-2005", "-Wno-lint", "-MAKEFLAGS", "OPT_FAST=-O0")


def harness_program(
    machine: Machine, on_build: Callable[[], None] = lambda: None, *, noisy: bool = False
) -> Path:
    """The whole ring's harness. `on_build` is called first if it has to be built.

    With `noisy`, the wires between dies flip as often as `RtlMachine`'s `link_errors` says.
    """
    return _ring_program(machine, on_build, noisy)


def probed_program(
    machine: Machine, on_build: Callable[[], None] = lambda: None, *, noisy: bool = False
) -> Path:
    """The same with a probe in each die, which reports its writes and its UOPs."""
    return _ring_program(machine, on_build, noisy, more=[_FOLDER / "probe.sv"])


def recording_program(
    machine: Machine, on_build: Callable[[], None] = lambda: None, *, noisy: bool = False
) -> Path:
    """The same, able to record waves."""
    return _ring_program(machine, on_build, noisy, waves=True)


def exported_program(verilog: Sequence[Path], dies: int) -> Path:
    """The same harness around an export of the ring, which has no parameters left."""
    return _program(_RING, [*verilog, _HARNESS], {}, {"DIES": dies}, more_flags=_EXPORT_FLAGS)


def sequencer_program(oasm_words: int) -> Path:
    """The harness of the sequencer alone."""
    defines = {"ENGINES": (1 << len(Queue)) - 1, "DIES": (1 << MAX_DIES) - 1}
    sources = [*rtl_sources("oasm_sequencer"), _FOLDER / "sequencer.cpp"]
    return _program("oasm_sequencer", sources, {"OasmWords": oasm_words}, defines)


def _ring_program(
    machine: Machine,
    on_build: Callable[[], None],
    noisy: bool,
    more: Sequence[Path] = (),
    waves: bool = False,
) -> Path:
    sources = [*rtl_sources(_RING, [_FOLDER / "noisy"] if noisy else []), *more, _HARNESS]
    defines = {"DIES": machine.dies} | ({"WAVES": 1} if waves else {})
    flags = wave_flags() if waves else ()
    return _program(_RING, sources, machine.parameters, defines, on_build, flags)


def _program(
    top: str,
    sources: list[Path],
    parameters: dict[str, int],
    defines: dict[str, int],
    on_build: Callable[[], None] = lambda: None,
    more_flags: Sequence[str] = (),
) -> Path:
    verilator = find_tool("verilator")
    flags = [*_FLAGS, *more_flags, "--top-module", top]
    flags += [f"-G{name}={value}" for name, value in parameters.items()]
    flags += ["-CFLAGS", " ".join(f"-D{name}={value}" for name, value in defines.items())]

    digest = hashlib.sha256(repr((verilator, flags)).encode())
    for source in [*sources, _FOLDER / "quadring.h"]:
        digest.update(source.read_bytes())
    program = cache_root() / "harness" / digest.hexdigest()[:16]
    program.parent.mkdir(parents=True, exist_ok=True)

    with file_lock(program.with_suffix(".lock")):
        if not program.exists():
            on_build()
            _build([str(verilator.path), *flags], sources, program)
    return program


def _build(command: list[str], sources: list[Path], program: Path) -> None:
    objects, log = program.with_suffix(".objects"), program.with_suffix(".log")
    shutil.rmtree(objects, ignore_errors=True)
    objects.mkdir()
    for source in [*sources, _FOLDER / "quadring.h"]:
        shutil.copy(source, objects)
    jobs = str(len(os.sched_getaffinity(0)))
    with log.open("w") as output:
        result = subprocess.run(
            [*command, "-j", jobs, "--Mdir", ".", *(source.name for source in sources)],
            cwd=objects,
            env=tool_environment(),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            check=False,
        )
    if result.returncode:
        raise QuadringError(f"Verilator could not build the RTL. Its messages are in {log}.")
    (objects / "harness").rename(program)
    shutil.rmtree(objects)
