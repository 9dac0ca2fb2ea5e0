"""The commands that build and run a design under each simulator.

cocotb's own runner is not used: it decides on rebuilds by time stamp, and gives no way to stop
a process.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from cocotb_tools import config as cocotb_config

from quadring.toolchain import find_tool, tool_prefix
from quadring_dv.results.jobs import WAVES_FILE, Design, Job
from quadring_dv.sim.elaboration import vector_ports
from quadring_dv.sim.harness import harness_text
from quadring_dv.tb import toggles
from quadring_dv.tb.naming import CHECKERS_FOLDER, HARNESS

PRODUCT = "simulation"
_MODELS_FOLDER = Path(__file__).resolve().parents[1] / "models"
_MODULE_BUILD = Path(__file__).with_name("module_build.mk")
_MAIN = Path(__file__).with_name("cocotb_main.cpp")
_HOOK_FILE = "restart_coverage.cpp"
_HARNESS_FILE = f"{HARNESS}.sv"


@dataclass(frozen=True)
class Recipe:
    """Commands that make `PRODUCT` in an empty folder, and the files to put there first."""

    commands: list[list[str]]
    files: dict[str, str]


class Simulator(Protocol):
    program: str
    environment: dict[str, str]

    def recipe(self, design: Design, sources: Sequence[Path]) -> Recipe: ...

    def run_command(self, product: Path, job: Job) -> list[str]: ...


class Verilator:
    program = "verilator"

    def __init__(self) -> None:
        self.environment = {"COCOTB_TRUST_INERTIAL_WRITES": "1"}

    def recipe(self, design: Design, sources: Sequence[Path]) -> Recipe:
        libraries = cocotb_config.libs_dir
        checkers = _checker_files(design, sources, f"bind {design.top} {HARNESS} {HARNESS} ();\n")
        elaborate = [
            str(find_tool("verilator").path),
            *("--Mdir", ".", "--prefix", "Vtop", "--top-module", design.top, "--quiet-stats"),
            *("--timing", "--timescale", "1ns/1ps", "--timescale-override", "/1ps"),
            # `make lint` is the place for warnings, but a failed parameter check stops the build.
            *("-Wno-fatal", "-Wno-lint", "-Wno-style", "-Werror-USERERROR", "-Werror-USERFATAL"),
            *(f"-G{name}={_literal(value)}" for name, value in design.parameters),
            *_include_flags(sources),
            "bench.vlt",
            *map(str, sources),
            *checkers,
        ]
        verilate = [
            *elaborate,
            *("--cc", "--exe", "-o", PRODUCT, "--vpi", "--assert"),
            *("--x-assign", "unique", "--x-initial", "unique"),
            *("-LDFLAGS", f"-Wl,-rpath,{libraries} -L{libraries} -lcocotbvpi_verilator"),
            *self._coverage_flags(design),
            *self._wave_flags(design),
        ]
        compile_ = ["make", "-s", "OPT_GLOBAL=-O2"]
        main = cocotb_config.share_dir / "lib/verilator/verilator.cpp"
        files = {"bench.vlt": self._control_file(design, sources), _HOOK_FILE: toggles.RESTART_HOOK}
        files[_MAIN.name] = _MAIN.read_text().replace("COCOTB_MAIN", str(main))
        if design.system:
            verilate += ["-O3", "--output-split", "100000", _MAIN.name]
            verilate += ["--output-split-cfuncs", "1000"]  # g++ is slow on long functions
            compile_ += ["-f", "Vtop.mk", "OPT_FAST=-O1"]
        else:
            verilate += ["-fno-expand"]  # less C++
            compile_ += ["-f", _MODULE_BUILD.name]
            files[_MODULE_BUILD.name] = _MODULE_BUILD.read_text()
        list_signals = [[*elaborate, "--json-only"]] if design.has_toggle_coverage else []
        return Recipe([*list_signals, verilate, compile_], files | checkers)

    def run_command(self, product: Path, job: Job) -> list[str]:
        return [
            str(product),
            *(["--trace"] if job.design.waves else []),
            "+verilator+rand+reset+2",
            f"+verilator+seed+{job.simulator_seed}",
        ]

    @staticmethod
    def _control_file(design: Design, sources: Sequence[Path]) -> str:
        # Opening every signal, as cocotb does, makes a simulation several times slower.
        lines = ["`verilator_config", f'public_flat_rw -module "{design.top}" -var "*"']
        for name in sorted({path.rpartition(".")[2].partition("[")[0] for path in design.probes}):
            lines.append(f'public_flat_rw -module "*" -var "{name}"')
        lines.append(f'public_flat_rw -module "{HARNESS}" -var "*excused*"')
        checkers = [f"*{file.name}" for file in sorted(CHECKERS_FOLDER.glob("*.sv"))]
        models = [source for source in sources if source.is_relative_to(_MODELS_FOLDER)]
        uncovered = [*_bench_files(design, sources), *models, _HARNESS_FILE, *checkers]
        lines += [f'coverage_off -file "{file}"' for file in uncovered]
        return "\n".join(lines) + "\n"

    @staticmethod
    def _coverage_flags(design: Design) -> list[str]:
        if design.coverage == "off":
            return []
        if not design.has_toggle_coverage:
            return ["--coverage-line"]
        return [
            *("--coverage-line", "--coverage-expr", "--coverage-toggle"),
            *("--coverage-max-width", str(toggles.MAX_BITS)),
            *("-LDFLAGS", "-rdynamic", _HOOK_FILE),
        ]

    @staticmethod
    def _wave_flags(design: Design) -> list[str]:
        if not design.waves:
            return []
        flags = ["--trace-fst", "--trace-structs"]
        if prefix := tool_prefix():
            flags += ["-CFLAGS", f"-I{prefix}/include"]
            flags += ["-LDFLAGS", f"-L{prefix}/lib -Wl,-rpath,{prefix}/lib"]
        return flags


class Icarus:
    program = "iverilog"

    def __init__(self) -> None:
        self.environment: dict[str, str] = {}

    def recipe(self, design: Design, sources: Sequence[Path]) -> Recipe:
        files = {"options.f": "+timescale+1ns/1ps\n"}
        command = [
            str(find_tool("iverilog").path),
            *("-g2012", "-o", PRODUCT, "-s", design.top, "-f", "options.f"),
            *(f"-P{design.top}.{name}={_literal(value)}" for name, value in design.parameters),
            *_include_flags(sources),
            *map(str, sources),
        ]
        if checkers := _checker_files(design, sources):
            files |= checkers
            command += ["-s", HARNESS, *checkers]
        if design.waves:
            files["waves.sv"] = (
                f'module quadring_waves;\n  initial begin\n    $dumpfile("{WAVES_FILE}");\n'
                f"    $dumpvars(0, {design.top});\n  end\nendmodule\n"
            )
            command += ["-s", "quadring_waves", "waves.sv"]
        return Recipe([command], files)

    def run_command(self, product: Path, job: Job) -> list[str]:
        return [
            str(find_tool("vvp").path),
            *("-n", "-m", cocotb_config.lib_entry("vpi", "icarus"), str(product)),
            "-fst" if job.design.waves else "-none",
        ]


BACKENDS: dict[str, Simulator] = {"verilator": Verilator(), "icarus": Icarus()}


def _checker_files(design: Design, sources: Sequence[Path], binding: str = "") -> dict[str, str]:
    """The harness, and a copy of each checker that the design does not bring itself."""
    harness = harness_text(design.top, vector_ports(design.top, sources, design.parameters))
    if harness is None:
        return {}
    present = {source.name for source in sources}
    missing = [file for file in sorted(CHECKERS_FOLDER.glob("*.sv")) if file.name not in present]
    return {file.name: file.read_text() for file in missing} | {_HARNESS_FILE: harness + binding}


def _bench_files(design: Design, sources: Sequence[Path]) -> list[Path]:
    """The SystemVerilog that is part of the bench, and so has no coverage of its own."""
    local = [source for source in sources if source.parent == design.folder]
    if any(source.stem == design.bench for source in local):
        return [source for source in local if source.stem == design.top != design.bench]
    others = [source for source in sources if source.parent not in (design.folder, CHECKERS_FOLDER)]
    return local if others else []


def _literal(value: int) -> str:
    """An unsized number stops at 32 bits."""
    return str(value) if value < 1 << 31 else f"{max(32, value.bit_length())}'h{value:x}"


def _include_flags(sources: Sequence[Path]) -> list[str]:
    return [f"-I{folder}" for folder in sorted({source.parent for source in sources})]
