"""Finds the tests and checks that were written but would never run."""

import ast
import difflib
import inspect
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from pyuvm import uvm_component, uvm_test

from quadring.errors import QuadringError
from quadring_dv.sim.discovery import (
    BENCH_FILE,
    LoadedBench,
    candidate_folders,
    is_bench_test,
    is_plain_test,
)
from quadring_dv.tb.base import BenchTest, Env
from quadring_dv.tb.bench import SIMULATORS, Bench

_PHASES = ("build", "connect", "end_of_elaboration", "start_of_simulation", "run", "extract")
_HOOKS = (
    *(f"{phase}_phase" for phase in (*_PHASES, "check", "report", "final")),
    *("stimulus", "configure", "on_reset", "backlog"),
    *("only_with", "simulators", "timeout_cycles", "timeout_seconds", "settle_cycles"),
)


def refuse_omissions(loaded: LoadedBench) -> None:
    trees = {file: _parse(file) for file in _python_files(loaded.folder)}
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
            nodes = (node for node in _parse(file).body if isinstance(node, ast.Assign))
            declares = any(ast.unparse(node.targets[0]) == "BENCH" for node in nodes)
            is_near = difflib.get_close_matches(file.name.lower(), [BENCH_FILE], cutoff=0.85)
            # Helpers lie beside the benches that import them.
            if is_near or (declares and not any(folder.glob(f"*/{BENCH_FILE}"))):
                raise QuadringError(f"{file} would never run. A bench's file is {BENCH_FILE}.")


def redefined_tests(file: Path, tree: ast.Module | None = None) -> Iterator[str]:
    """Python keeps the last of two definitions without a word."""
    tree = tree or _parse(file)
    scopes: list[ast.Module | ast.ClassDef] = [
        tree,
        *(node for node in tree.body if isinstance(node, ast.ClassDef)),
    ]
    for scope in scopes:
        seen: dict[str, int] = {}
        for node in scope.body:
            if not isinstance(node, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
                continue
            if node.name in seen and not _is_used(node.name, tree, seen[node.name], node):
                yield (
                    f"{file}:{seen[node.name]}: {node.name} would never run, because line "
                    f"{node.lineno} defines it again. Rename one of them."
                )
            is_class = isinstance(node, ast.ClassDef)
            if (
                is_class
                or _is_decorated_as_test(node)
                or (scope is not tree and node.name in _HOOKS)
            ):
                seen[node.name] = node.lineno


def _omissions(loaded: LoadedBench, trees: dict[Path, ast.Module]) -> Iterator[str]:
    file, names = loaded.folder / BENCH_FILE, vars(loaded.module)
    if "BENCH" not in names:
        for name in (name for name, value in names.items() if isinstance(value, Bench)):
            yield f"{file}: {name} would be ignored. The declaration is called BENCH."
    for name, test in loaded.tests.items():
        listed = [test.simulators] if isinstance(test.simulators, str) else test.simulators
        if unknown := {*listed} - {*SIMULATORS}:
            yield f"{file}: {name} names the simulator {min(unknown)}, which does not exist."
    package = loaded.module.__name__.removesuffix("bench")
    modules = {
        Path(vars(module)["__file__"]): module
        for name, module in [*sys.modules.items(), (loaded.module.__name__, loaded.module)]
        if name.startswith(package) and vars(module).get("__file__")
    }
    mentions = Counter(name for tree in trees.values() for name in _mentions(tree))
    for path, tree in trees.items():
        yield from redefined_tests(path, tree)
        if path in modules:
            yield from _idle_definitions(loaded, modules[path], mentions)
        elif not (loaded.bench.tests and _names_module(loaded, path)):
            yield from _unimported_tests(loaded, path, tree, mentions)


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
            for member in vars(value).keys() - {*_HOOKS, *mentions, *dir(BenchTest), *dir(Env)}:
                for hook in difflib.get_close_matches(member.lower(), _HOOKS, n=1, cutoff=0.8):
                    yield f"{where}.{member} would never be used. Did you mean {hook}?"
        if value in running or name.startswith("_") or f"__{name}" in vars(module):
            continue  # the last is how `@pyuvm.test` registers a class
        if is_bench_test(value):
            yield f"{where} would never run. Import it in {BENCH_FILE}."
        elif mentions[name]:
            continue
        elif issubclass(value, BenchTest):
            yield f"{where} would never run. Give it a stimulus method."
        elif issubclass(value, uvm_test) or "stimulus" in vars(value):
            yield f"{where} would never run. Derive it from BenchTest."
        elif issubclass(value, Env) and any(t._env_type() is Env for t in loaded.tests.values()):
            yield f"{where} would never be built. Name it in its tests: BenchTest[{name}]."


def _unimported_tests(
    loaded: LoadedBench, path: Path, tree: ast.Module, mentions: Counter[str]
) -> Iterator[str]:
    """Such a file may be a script, so it is only read."""
    if any(vars(module).get("__file__") == str(path) for module in list(sys.modules.values())):
        return
    for node in tree.body:
        if isinstance(node, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            bases = {name for base in getattr(node, "bases", ()) for name in _mentions(base)}
            has_stimulus = any(getattr(item, "name", "") == "stimulus" for item in node.body)
            is_test = (
                has_stimulus or bases & {"BenchTest", *loaded.tests} or _is_decorated_as_test(node)
            )
            if is_test and not node.name.startswith("_") and not mentions[node.name]:
                yield f"{path}: {node.name} would never run. Import it in {BENCH_FILE}."


def _names_module(loaded: LoadedBench, path: Path) -> bool:
    assert loaded.bench.tests is not None
    return path.stem in {module.rpartition(".")[2] for module in loaded.bench.tests.modules}


def _is_decorated_as_test(node: Any) -> bool:
    marks = {ast.unparse(mark).partition("(")[0] for mark in node.decorator_list}
    return bool(marks & {"cocotb.test", "pyuvm.test", "test", "cocotb.parametrize"})


def _is_used(name: str, tree: ast.Module, after: int, until: Any) -> bool:
    """Whether the first definition is kept, as in `Alias = First`, before the second."""
    between = (
        n for n in tree.body if isinstance(n, ast.Assign) and after < n.lineno < until.lineno
    )
    return any(name in _mentions(node.value) for node in between)


def _mentions(tree: ast.AST) -> Iterable[str]:
    """The names that are read, or imported."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            yield node.id
        elif isinstance(node, ast.Attribute):
            yield node.attr
        elif isinstance(node, ast.alias):
            yield node.name


def _python_files(folder: Path) -> list[Path]:
    files = (file for file in sorted(folder.rglob("*.py")) if file.is_file())
    return [f for f in files if not any(p.startswith(".") for p in f.relative_to(folder).parts)]


def _parse(file: Path) -> ast.Module:
    """A file that is not Python has no tests; if it is imported, that fails with its own words."""
    try:
        return ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):
        return ast.Module([], [])
