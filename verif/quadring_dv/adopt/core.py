"""Reads a FuseSoC core, with those that it depends on, through FuseSoC's own library."""

import logging
import os
import re
import shlex
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from quadring.errors import QuadringError
from quadring_dv.adopt.flow import Flow
from quadring_dv.tb.bench import SIMULATORS

_HDL_TYPES = ("verilogSource", "systemVerilogSource")
_VERILATOR_TYPES = ("vlt", "cSource", "cppSource")


def read_core(
    file: Path, simulator: str, target: str | None, top: str | None, libraries: Sequence[Path]
) -> Flow:
    try:
        from fusesoc.config import Config
        from fusesoc.coremanager import CoreManager, DependencyError
        from fusesoc.library import Library
    except ImportError as error:
        raise QuadringError("A core needs FuseSoC: pip install fusesoc") from error
    logging.getLogger("fusesoc").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "fusesoc.conf").write_text(f"[main]\ncache_root = {scratch}\n")
        manager = CoreManager(Config(f"{scratch}/fusesoc.conf"))
        for folder in (*libraries, file.parent):
            manager.add_library(Library(str(folder), str(folder)), [])
    cores = [
        core for core in manager.get_cores().values() if Path(core.core_file).resolve() == file
    ]
    if not cores:
        reasons = (reason for path, reason in manager.parse_errors if Path(path).resolve() == file)
        raise QuadringError(f"{file} is not a FuseSoC core: {next(reasons, 'it must be CAPI=2')}")
    try:
        flags = _flags(cores[0], simulator, target)
        cores[0].get_files({**flags, "is_toplevel": True})  # the solver would hide what is wrong
        return _flow(file, manager.get_depends(cores[0].name, flags), flags, top)
    except DependencyError as error:
        raise QuadringError(
            f"{file} depends on {error.value}, which was not found. "
            "Name its folder with --cores-root."
        ) from error
    except (SyntaxError, RuntimeError) as error:
        raise QuadringError(f"{file}: {error}") from error


def _flags(core: Any, simulator: str, target: str | None) -> dict[str, Any]:
    targets = list(core.get_data({}).targets)
    if target is None:
        with_tests = [t for t in targets if _options(core, {"target": t}).get("cocotb_module")]
        usual = [name for name in ("sim", "tb", "test") if name in targets]
        likeliest = [name for name in usual if name in with_tests] or with_tests or usual[:1]
        if len(likeliest) > 1:
            raise QuadringError(f"Choose a target with --target: {', '.join(likeliest)}.")
        target = (likeliest or ["default"])[0]
    if target not in targets:
        raise QuadringError(
            f"There is no target {target}. Give --target one of {', '.join(targets)}."
        )
    return {**core.get_flags(target), "target": target, "tool": simulator}


def _options(core: Any, flags: dict[str, Any]) -> dict[str, Any]:
    """Those of the flow, or of the tool in the older form of a target."""
    flags = {"tool": SIMULATORS[0], **flags, "is_toplevel": True}
    return {**core.get_tool_options(flags), **core.get_flow_options(flags)}


def _flow(file: Path, cores: Sequence[Any], flags: dict[str, Any], top: str | None) -> Flow:
    """`cores` are in the order of their dependencies, so the last is the one in `file`."""
    main, simulator = cores[-1], flags["tool"]
    flow = Flow(file.parent, [Path(core.core_file).resolve() for core in cores])
    try:
        flow.top = top or main.get_toplevel(flags).split()[0]
    except SyntaxError as error:
        raise QuadringError(f"{error}. Name the module to test with --top.") from error
    parameters: dict[str, Any] = {}
    for core in cores:
        own = {**flags, "is_toplevel": core is main}
        if core.get_ttptttg(own) or core.provider:
            raise QuadringError(
                f"{core.core_file} has a generator or a provider, which `adopt` does not run. Run "
                "`fusesoc run --setup`, and list the files that it makes in a bench's `sources`."
            )
        for name, parameter in core.get_parameters(own, parameters).items():
            parameters[name] = {**parameters.get(name, {}), **parameter}
        for entry in core.get_files(own):
            _add_file(flow, Path(core.files_root).resolve(), entry, simulator)
    for name, parameter in parameters.items():
        if parameter.get("default") is not None:
            _add_parameter(flow, name, parameter["paramtype"], parameter["default"])
    options = _options(main, flags)
    flow.modules = re.findall(r"[\w.]+", str(options.get("cocotb_module", "")))  # one or a list
    flow.timescale = options.get("timescale", flow.timescale)
    build_options = options.get(
        "iverilog_options" if simulator == "icarus" else "verilator_options"
    )
    flow.add_build_flags(shlex.split(" ".join(build_options or ())))
    run_options = options.get("vvp_options" if simulator == "icarus" else "run_options")
    flow.add_run_flags(shlex.split(" ".join(run_options or ())))
    flow.path.append(file.parent)
    return flow


def _add_file(flow: Flow, folder: Path, entry: dict[str, Any], simulator: str) -> None:
    path, kind = folder / entry["name"], entry.get("file_type", "")
    if kind.startswith("vhdl"):
        raise QuadringError(f"{path} is VHDL, which neither Verilator nor Icarus simulates.")
    if entry.get("is_include_file"):
        stated = entry.get("include_path")
        flow.includes.append(str(folder / stated if stated else path.parent))
    elif kind.startswith(_HDL_TYPES):
        flow.sources.append(str(path))
        flow.defines |= entry.get("define") or {}
    elif kind in _VERILATOR_TYPES:
        flow.flags += [os.path.relpath(path, flow.root)] if simulator == "verilator" else []
    elif path.suffix == ".py":
        flow.path.append(path.parent)
    elif copy := entry.get("copyto"):
        is_folder = copy.endswith((".", "/"))
        flow.data[os.path.normpath(f"{copy}/{path.name}" if is_folder else copy)] = path


def _add_parameter(flow: Flow, name: str, kind: str, value: Any) -> None:
    plain = int(value) if isinstance(value, bool) else value
    if kind == "vlogparam":
        flow.parameters[name] = plain
    elif kind == "vlogdefine" and value is not False:
        flow.defines[name] = f'"{plain}"' if isinstance(plain, str) else plain
    elif kind == "plusarg" and value is not False:
        flow.plusargs.append(f"+{name}={plain}")
