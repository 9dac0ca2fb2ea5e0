"""`quadring-dv adopt`: reads a team's flow for each simulator, and writes one bench for both."""

import functools
import glob
import os
import re
import shlex
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from quadring.errors import QuadringError
from quadring.toolchain.selection import Library, Selected, select_files
from quadring_dv.adopt import makefile
from quadring_dv.adopt.bench_text import bench_text
from quadring_dv.adopt.core import read_core
from quadring_dv.adopt.flow import Flow
from quadring_dv.adopt.python_needs import add_python_needs
from quadring_dv.results.wording import short_path, warn
from quadring_dv.sim.discovery import BENCH_FILE, load_bench
from quadring_dv.sim.elaboration import Elaboration
from quadring_dv.sim.file_lists import Arguments
from quadring_dv.tb.bench import SIMULATORS

_WRAPPER_AFFIX = re.compile(r"^(test|tb)_|_(tb|test|wrapper)$")


def run_adopt(
    source: Path,
    benches: Path,
    *,
    name: str | None = None,
    variables: Sequence[str] = (),
    target: str | None = None,
    top: str | None = None,
    libraries: Sequence[Path] = (),
    force: bool = False,
) -> int:
    file = _description_in(source.resolve())
    if file.suffix == ".core":
        flows = _read_flows(
            functools.partial(read_core, file, target=target, top=top, libraries=libraries)
        )
    else:
        flows = _read_flows(functools.partial(makefile.read_makefile, file, variables=variables))
    flow = next(iter(flows.values()))
    selected = _select(flow)
    _drop_unknown_parameters(flows, selected)
    add_python_needs(flow)
    folder = _folder_for(benches.resolve(), name, flow, selected)
    bench, text = folder / BENCH_FILE, bench_text(flows, folder)
    if bench.exists() and bench.read_text(errors="replace") != text and not force:
        raise QuadringError(f"{bench} is there already. Give --force to replace it, or a --name.")
    folder.mkdir(parents=True, exist_ok=True)
    bench.write_text(text, encoding="utf-8")
    print(f"Wrote {short_path(bench)}")
    if not flow.modules:
        warn(f"{file} names no cocotb_module, so add tests to the bench before you run it")
    print(f"Run it with: quadring-dv regression --benches {shlex.quote(str(benches))}")
    return 0


def _description_in(source: Path) -> Path:
    if source.is_file():
        return source
    if not source.is_dir():
        raise QuadringError(f"There is no folder {source}.")
    makefiles = [source / name for name in makefile.NAMES if (source / name).is_file()][:1]
    cores = sorted(source.glob("*.core"))
    # A project's own Makefile may lie beside its core, and have nothing to do with cocotb.
    if makefiles and (not cores or b"cocotb" in makefiles[0].read_bytes().lower()):
        return makefiles[0]
    if len(cores) > 1:
        raise QuadringError(f"{source} has several cores. Name one: {', '.join(map(str, cores))}")
    if not cores:
        raise QuadringError(f"{source} holds no cocotb Makefile and no FuseSoC core.")
    return cores[0]


def _read_flows(read: Callable[[str], Flow]) -> dict[str, Flow]:
    """A flow may refuse one simulator, and the bench then leaves that one out."""
    flows, errors = {}, {}
    for simulator in SIMULATORS:
        try:
            flows[simulator] = read(simulator)
        except QuadringError as error:
            errors[simulator] = error
    for simulator, reason in errors.items():
        if not flows:
            raise reason
        warn(f"the bench will not run under {simulator}: {reason}")
    if len({(flow.top, *flow.modules, flow.only) for flow in flows.values()}) > 1:
        warn(f"the top or the tests differ by simulator, so the bench is for {SIMULATORS[0]} alone")
        del flows[SIMULATORS[1]]
    return flows


def _select(flow: Flow) -> Selected:
    arguments = Arguments(flow.root, includes=[flow.root / name for name in flow.includes])
    for name in flow.sources:
        pattern = os.path.relpath((flow.root / name).resolve(), flow.root)
        files = sorted(glob.glob(pattern, root_dir=flow.root))  # noqa: PTH207
        if not (files or (flow.root / name).is_file()):
            raise QuadringError(
                f"The source {flow.root / name} does not exist. If it is generated, make it first."
            )
        for file in files or [name]:
            arguments.add_file((flow.root / file).resolve())
    arguments.add_words(flow.flags)
    defines = [name if value is None else f"{name}={value}" for name, value in flow.defines.items()]
    defines += arguments.defines
    libraries = [Library(arguments.search, arguments.includes, defines)]
    return select_files(flow.top, libraries, arguments.sources, arguments.includes, defines)


def _drop_unknown_parameters(flows: dict[str, Flow], selected: Selected) -> None:
    """Icarus only warns of them, so a Makefile may have carried one for years."""
    first = next(iter(flows.values()))
    elaboration = Elaboration(selected, first.top)
    if elaboration.top is None:
        return
    known = {symbol.name for symbol in elaboration.top.body.parameters if not symbol.isLocalParam}
    for name in sorted({name for flow in flows.values() for name in flow.parameters} - known):
        warn(f"{first.top} has no parameter {name} to set, so the bench leaves it out")
        for flow in flows.values():
            flow.parameters.pop(name, None)


def _folder_for(benches: Path, name: str | None, flow: Flow, selected: Selected) -> Path:
    """A bench is named after the module under test, which the top may only wrap."""
    if name is not None:
        if not re.fullmatch(r"\w[\w-]*", name):
            raise QuadringError(f"--name {name} must be letters, digits, `_` and `-`.")
        return benches / name
    declared = {declaration.name for declaration in selected.declarations}
    names = [
        n for n in (_WRAPPER_AFFIX.sub("", flow.top, count=1), flow.root.name) if n in declared
    ]
    folder = benches / (names[0] if names and _WRAPPER_AFFIX.search(flow.top) else flow.top)
    with suppress(QuadringError):
        if (folder / BENCH_FILE).exists() and load_bench(folder).root != flow.root:
            return benches / re.sub(r"\W", "_", f"{folder.name}_{flow.root.name}")
    return folder
