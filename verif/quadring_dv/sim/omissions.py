"""Finds the tests and checks that were written but would never run."""

import ast
import difflib
import inspect
import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from pyuvm import uvm_component, uvm_test

from quadring.errors import QuadringError
from quadring_dv.results.wording import warn
from quadring_dv.sim.discovery import (
    BENCH_FILE,
    LoadedBench,
    candidate_folders,
    is_bench_test,
    is_plain_test,
)
from quadring_dv.sim.python_source import HOOKS, SETTINGS, is_decorated_as_test, names_read, parse
from quadring_dv.sim.redefinitions import redefined_tests
from quadring_dv.tb.base import DEFINED_TESTS, BenchTest, Env
from quadring_dv.tb.bench import SIMULATORS, Bench

_LIKE_A_TEST = re.compile(r"run|test|body|main|stim|exec|seq|scenario|check", re.IGNORECASE)


def refuse_omissions(loaded: LoadedBench) -> None:
    trees = {file: parse(file) for file in _python_files(loaded.folder)}
    for omission in _omissions(loaded, trees):
        raise QuadringError(omission)
    if not (loaded.tests or loaded.has_plain_tests):
        raise QuadringError(
            f"{loaded.folder / BENCH_FILE} has no test. A test is a BenchTest with a stimulus "
            "method, or a plain cocotb or pyuvm test."
        )


def refuse_misnamed_benches(roots: Sequence[Path]) -> None:
    for folder in (each for root in roots for each in candidate_folders(root.resolve())):
        for file in [] if (folder / BENCH_FILE).is_file() else sorted(folder.glob("*.py")):
            nodes = (node for node in parse(file).body if isinstance(node, ast.Assign))
            declares = any(ast.unparse(node.targets[0]) == "BENCH" for node in nodes)
            is_near = difflib.get_close_matches(file.name.lower(), [BENCH_FILE], cutoff=0.85)
            # Helpers lie beside the benches that import them.
            if is_near or (declares and not any(folder.glob(f"*/{BENCH_FILE}"))):
                raise QuadringError(f"{file} would never run. A bench's file is {BENCH_FILE}.")


def _omissions(loaded: LoadedBench, trees: dict[Path, ast.Module]) -> Iterator[str]:
    file, names = loaded.folder / BENCH_FILE, vars(loaded.module)
    if "BENCH" not in names:
        for name in (name for name, value in names.items() if isinstance(value, Bench)):
            yield f"{file}: {name} would be ignored. The declaration is called BENCH."
    for name, test in loaded.tests.items():
        listed = [test.simulators] if isinstance(test.simulators, str) else test.simulators
        if unknown := {*listed} - {*SIMULATORS}:
            yield f"{file}: {name} names the simulator {min(unknown)}, which does not exist."
    modules = {Path(m.__file__): m for m in loaded.modules if m.__file__}
    mentions = Counter(name for tree in trees.values() for name in names_read(tree))
    for path, tree in trees.items():
        if path in modules:
            yield from redefined_tests(modules[path])
            yield from _idle_definitions(loaded, modules[path], mentions)
            yield from _nameless_tests(loaded, modules[path])
        elif not (loaded.bench.tests and _names_module(loaded, path)):
            yield from _unimported_tests(loaded, path, tree)


def _idle_definitions(loaded: LoadedBench, module: Any, mentions: Counter[str]) -> Iterator[str]:
    running = {base for test in loaded.tests.values() for base in test.__mro__}
    exported = list(vars(loaded.module).values())
    for name, value in vars(module).items():
        where = f"{module.__file__}: {name}"
        if is_plain_test(value) and not any(value is other for other in exported):
            yield f"{where} would never run. Import it in {BENCH_FILE}."
        if not inspect.isclass(value) or value.__module__ != module.__name__:
            continue
        if issubclass(value, uvm_component):
            for member in vars(value).keys() - {*HOOKS, *mentions, *dir(BenchTest), *dir(Env)}:
                for hook in difflib.get_close_matches(member.lower(), HOOKS, n=1, cutoff=0.8):
                    if (hook not in SETTINGS) == callable(vars(value)[member]):
                        yield f"{where}.{member} would never be used. Did you mean {hook}?"
        if value in running or name.startswith("_") or f"__{name}" in vars(module):
            continue  # the last is how `@pyuvm.test` registers a class
        if is_bench_test(value):
            yield f"{where} would never run. Import it in {BENCH_FILE}."
        elif mentions[name] or not _is_suspect(value) or _is_used_next_door(name, loaded.folder):
            continue
        elif issubclass(value, BenchTest):
            if any(map(_LIKE_A_TEST.match, vars(value))):
                yield f"{where} would never run. Give it a stimulus method."
            else:
                warn(f"{where} has no stimulus method, and no test derives from it")
        elif not issubclass(value, Env):
            yield f"{where} would never run. Derive it from BenchTest."
        elif any(t._env_type() is Env for t in loaded.tests.values()):
            yield f"{where} would never be built. Name it in its tests: BenchTest[{name}]."


def _is_suspect(kind: type) -> bool:
    if issubclass(kind, Env):
        return "build_phase" in vars(kind)
    return issubclass(kind, uvm_test) or "stimulus" in vars(kind)


def _is_used_next_door(name: str, folder: Path) -> bool:
    """Another bench may import it, by way of this one's folder."""
    neighbours = (file for file in folder.parent.glob("*/*.py") if file.parent != folder)
    imports = (n for f in neighbours for n in parse(f).body if isinstance(n, ast.ImportFrom))
    return any(folder.name in (each.module or "") and name in names_read(each) for each in imports)


def _nameless_tests(loaded: LoadedBench, module: ModuleType) -> Iterator[str]:
    """Such as one inside another class, or all but the last of those that a loop defines."""
    kept = [*vars(loaded.module).values(), *vars(module).values()]
    bases = {base for value in kept if inspect.isclass(value) for base in value.__mro__}
    for test in DEFINED_TESTS.get(module, ()):
        if is_bench_test(test) and test not in bases and not test.__name__.startswith("_"):
            yield (
                f"{module.__file__}: {test.__qualname__} would never run. Give each test a name of "
                f"its own at the top level of {BENCH_FILE}."
            )


def _unimported_tests(loaded: LoadedBench, path: Path, tree: ast.Module) -> Iterator[str]:
    """Such a file may be a script, so it is only read."""
    if any(vars(module).get("__file__") == str(path) for module in list(sys.modules.values())):
        return
    classes = {name: value for name, value in vars(loaded.module).items() if inspect.isclass(value)}
    known = {
        "BenchTest",
        *(name for name, value in classes.items() if issubclass(value, BenchTest)),
    }
    for node in tree.body:
        if isinstance(node, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            bases = {name for base in getattr(node, "bases", ()) for name in names_read(base)}
            has_stimulus = any(getattr(item, "name", "") == "stimulus" for item in node.body)
            is_test = has_stimulus or bases & known or is_decorated_as_test(node)
            if is_test and not node.name.startswith("_"):
                yield f"{path}: {node.name} would never run. Import it in {BENCH_FILE}."


def _names_module(loaded: LoadedBench, path: Path) -> bool:
    assert loaded.bench.tests is not None
    return path.stem in {module.rpartition(".")[2] for module in loaded.bench.tests.modules}


def _python_files(folder: Path) -> list[Path]:
    files = (file for file in sorted(folder.rglob("*.py")) if file.is_file())
    return [f for f in files if not any(p.startswith(".") for p in f.relative_to(folder).parts)]
