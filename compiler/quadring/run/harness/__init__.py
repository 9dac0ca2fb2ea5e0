"""Builds the C++ harnesses around the RTL, once for each machine and version of the sources."""

import hashlib
import os
import shutil
import subprocess
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from quadring.errors import QuadringError
from quadring.spec.machine import MAX_DIES, Machine
from quadring.spec.uop import Queue
from quadring.toolchain import cache_root, file_lock, find_tool, rtl_sources, tool_environment
from quadring.toolchain.paths import LARGE_MODEL_RULES
from quadring.toolchain.waves import wave_flags

_FOLDER = Path(__file__).parent
_RING = "quadring_ring"
_HARNESS = (_FOLDER / "harness.cpp", _FOLDER / "external_memory.h")
_SPLIT = _FOLDER / "split"
_FLAGS = (
    *("--cc", "--build", "-O3"),
    *("--output-split-cfuncs", "1000"),
    *("--x-assign", "fast", "--x-initial", "unique", "--no-assert", "-Wno-fatal"),
    *("-MAKEFLAGS", "OPT_FAST=-O2", "-MAKEFLAGS", "OPT_GLOBAL=-O2"),
    # Verilator's makefile refuses a folder with a space, though all our paths are relative.
    *("-MAKEFLAGS", "CURDIR=."),
)
# The ring as one model has four times the code, and runs only to explain a failure.
_DEBUGGING_FLAGS = ("--inline-mult", "2000", "-MAKEFLAGS", "OPT_FAST=-O1")
# An export runs only a few small frames, so a quick build matters more than a quick run.
_EXPORT_FLAGS = ("--default-language", "1364-2005", "-Wno-lint", "-MAKEFLAGS", "OPT_FAST=-O0")


class _Model(NamedTuple):
    top: str
    sources: list[Path]
    parameters: dict[str, int]
    more_flags: Sequence[str] = ()

    def arguments(self) -> list[str]:
        """For Verilator, in a folder that has the sources."""
        overrides = [f"-G{name}={value}" for name, value in self.parameters.items()]
        files = [source.name for source in self.sources if source.suffix != ".h"]
        return [*_FLAGS, *self.more_flags, "--top-module", self.top, *overrides, *files]


def harness_program(
    machine: Machine, on_build: Callable[[], None] = lambda: None, *, noisy: bool = False
) -> Path:
    """The whole ring's harness. `on_build` is called first if it has to be built.

    Each die is a model of its own, so that several threads can share them. With `noisy`, the wires
    between dies flip as often as `RtlMachine`'s `link_errors` says.
    """
    die_sources = rtl_sources("lone_die", [_SPLIT / "die", _SPLIT / "pins"])
    die = _Model("lone_die", die_sources, machine.parameters)
    folders = [_SPLIT / "ring", _SPLIT / "pins", *_wires(noisy)]
    sources = [*rtl_sources(_RING, folders), *_HARNESS, _SPLIT / "dies.h"]
    defines = {"DIES": machine.dies, "SPLIT": 1}
    return _program(_Model(_RING, sources, machine.parameters), defines, on_build, library=die)


def probed_program(
    machine: Machine, on_build: Callable[[], None] = lambda: None, *, noisy: bool = False
) -> Path:
    """The ring as one model, with a probe in each die that reports its writes and its UOPs."""
    return _ring_program(machine, on_build, noisy, more=[_FOLDER / "probe.sv"])


def recording_program(
    machine: Machine, on_build: Callable[[], None] = lambda: None, *, noisy: bool = False
) -> Path:
    """The ring as one model, able to record waves."""
    return _ring_program(machine, on_build, noisy, waves=True)


def exported_program(verilog: Sequence[Path], dies: int) -> Path:
    """The same harness around an export of the ring, which has no parameters left."""
    return _program(_Model(_RING, [*verilog, *_HARNESS], {}, _EXPORT_FLAGS), {"DIES": dies})


def sequencer_program(oasm_words: int) -> Path:
    """The harness of the sequencer alone."""
    defines = {"ENGINES": (1 << len(Queue)) - 1, "DIES": (1 << MAX_DIES) - 1}
    sources = [*rtl_sources("oasm_sequencer"), _FOLDER / "sequencer.cpp"]
    return _program(_Model("oasm_sequencer", sources, {"OasmWords": oasm_words}), defines)


def _wires(noisy: bool) -> list[Path]:
    return [_FOLDER / "noisy"] if noisy else []


def _ring_program(
    machine: Machine,
    on_build: Callable[[], None],
    noisy: bool,
    more: Sequence[Path] = (),
    waves: bool = False,
) -> Path:
    sources = [*rtl_sources(_RING, _wires(noisy)), *more, *_HARNESS]
    defines = {"DIES": machine.dies} | ({"WAVES": 1} if waves else {})
    flags = (*_DEBUGGING_FLAGS, *(wave_flags() if waves else ()))
    return _program(_Model(_RING, sources, machine.parameters, flags), defines, on_build)


def _program(
    model: _Model,
    defines: dict[str, int],
    on_build: Callable[[], None] = lambda: None,
    library: _Model | None = None,
) -> Path:
    """`library` is a second model, which the program's C++ uses."""
    on_build = cache(on_build)  # so that two builds announce themselves once
    sources = [*model.sources, _FOLDER / "quadring.h"]
    flags = [f"-D{name}={value}" for name, value in defines.items()]
    arguments = ["--exe", "-o", "harness", *model.arguments()]
    if library:
        built = _built(library.arguments(), library.sources, f"V{library.top}*.[ah]", on_build)
        sources += sorted(built.iterdir())
        arguments += ["-LDFLAGS", f"V{library.top}__ALL.a"]
    arguments += ["-CFLAGS", " ".join(flags)]
    return _built(arguments, sources, "harness", on_build) / "harness"


def _built(
    arguments: list[str], sources: list[Path], products: str, on_build: Callable[[], None]
) -> Path:
    """The folder that holds the files of this build that match `products`."""
    verilator = find_tool("verilator")
    digest = hashlib.sha256(repr((verilator, arguments)).encode())
    for source in sources:
        digest.update(source.read_bytes())
    folder = cache_root() / "harness" / f"{digest.hexdigest()[:16]}.built"
    folder.parent.mkdir(parents=True, exist_ok=True)

    with file_lock(folder.with_suffix(".lock")):
        if not folder.exists():
            on_build()
            objects = folder.with_suffix(".objects")
            _verilate([str(verilator.path), *arguments], sources, objects)
            for file in {*objects.iterdir()} - {*objects.glob(products)}:
                file.unlink()
            objects.rename(folder)
    return folder


def _verilate(command: list[str], sources: list[Path], objects: Path) -> None:
    log = objects.with_suffix(".log")
    shutil.rmtree(objects, ignore_errors=True)
    objects.mkdir()
    for source in (*sources, LARGE_MODEL_RULES):
        shutil.copy(source, objects)
    jobs = str(len(os.sched_getaffinity(0)))
    with log.open("w") as output:
        result = subprocess.run(
            [*command, "-j", jobs, "--Mdir", "."],
            cwd=objects,
            env=tool_environment() | {"MAKEFILES": LARGE_MODEL_RULES.name},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            check=False,
        )
    if result.returncode:
        raise QuadringError(f"Verilator could not build the RTL. Its messages are in {log}.")
