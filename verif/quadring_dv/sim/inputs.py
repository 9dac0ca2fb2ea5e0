"""Turns a bench's declaration into files and flags, and refuses any name that fits nothing."""

import glob
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from quadring.errors import QuadringError
from quadring_dv.results.jobs import Design, Inputs
from quadring_dv.sim.data_folders import copies_of
from quadring_dv.sim.discovery import BENCH_FILE, LoadedBench
from quadring_dv.sim.file_lists import Arguments
from quadring_dv.tb.bench import Paths


def design_of(loaded: LoadedBench, simulator: str) -> Design:
    """With the top's default parameters."""
    bench = loaded.bench
    return Design(
        folder=loaded.folder,
        top=loaded.top,
        simulator=simulator,
        inputs=_inputs_of(loaded, simulator),
        system=bench.system,
        probes=(*bench.probes, *(fsm.signal for fsm in bench.fsms)),
        watches=tuple(bench.watches),
        has_bench_tests=bool(loaded.tests),
        has_plain_tests=loaded.has_plain_tests,
    )


def _inputs_of(loaded: LoadedBench, simulator: str) -> Inputs:
    bench, where = loaded.bench, loaded.folder / BENCH_FILE
    root = loaded.root

    def folders(field: str, names: Paths) -> Iterator[Path]:
        for folder in ((root / name).resolve() for name in names):
            if not folder.is_dir():
                raise QuadringError(f"{where}: `{field}` names {folder}, which is not a folder.")
            yield folder

    def matches(field: str, patterns: Paths) -> Iterator[str]:
        for pattern in (os.fspath(each) for each in patterns):
            if (root / pattern).exists():
                yield pattern
            elif found := sorted(glob.glob(pattern, root_dir=root, recursive=True)):  # noqa: PTH207
                yield from found
            else:
                raise QuadringError(
                    f"{where}: `{field}` names {pattern}, but {root} has no such file."
                )

    list(folders("root", ["."]))
    list(folders("path", bench.tests.path if bench.tests else ()))
    arguments = Arguments(root, includes=[*folders("includes", bench.includes)])
    arguments.defines += [n if v is None else f"{n}={_text(v)}" for n, v in bench.defines.items()]
    for path in ((root / name).resolve() for name in matches("sources", bench.sources)):
        if path.is_dir():
            raise QuadringError(f"{where}: `sources` names the folder {path}. Put it in `search`.")
        arguments.add_file(path)
    arguments.add_words(map(str, bench.flags.get(simulator, ())))
    plusargs = [word if word.startswith("+") else f"+{word}" for word in bench.plusargs]
    if isinstance(bench.data, Mapping):
        copies = [(name, p) for name, path in bench.data.items() for p in matches("data", [path])]
    else:
        copies = [(n, path) for path in matches("data", bench.data) for n in _names(root, path)]
    return Inputs(
        root=root,
        sources=tuple(dict.fromkeys(arguments.sources)),
        search=(*folders("search", bench.search), *arguments.search),
        includes=tuple(dict.fromkeys(arguments.includes)),
        defines=tuple(arguments.defines),
        flags=tuple(arguments.flags),
        foreign=tuple(dict.fromkeys(arguments.foreign)),
        lists=tuple(arguments.lists),
        timescale=bench.timescale.replace(" ", ""),
        run_flags=(*bench.run_flags.get(simulator, ()), *plusargs),
        data=tuple(pair for name, path in copies for pair in copies_of(name, root / path)),
        environment=tuple(bench.tests.environment.items()) if bench.tests else (),
        allowed_errors=tuple(bench.allowed_errors),
    )


def _text(value: object) -> str:
    return str(int(value)) if isinstance(value, bool) else str(value)


def _names(root: Path, path: str) -> list[str]:
    """A data file keeps its path. One from outside `root` also goes by its own name alone."""
    relative = os.path.relpath(root / path, root)
    if not relative.startswith(".."):
        return [relative]
    return [Path(path).name, *([] if Path(path).is_absolute() else [relative])]
