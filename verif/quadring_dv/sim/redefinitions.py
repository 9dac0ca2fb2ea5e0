"""Finds tests and hooks that a later definition replaces, which Python does without a word."""

import ast
import importlib.util
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from quadring_dv.sim.discovery import is_bench_test, is_plain_test
from quadring_dv.sim.python_source import HOOKS, is_decorated_as_test, names_read, parse

_Definition = ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef


def redefined_tests(module: ModuleType) -> Iterator[str]:
    file = Path(vars(module)["__file__"])
    tree = parse(file)
    classes = (node for node in tree.body if isinstance(node, ast.ClassDef))
    for body in (tree.body, *(each.body for each in classes)):
        lines: dict[str, int] = {}
        for node in body:
            if isinstance(node, ast.Assign):  # `Alias = First` keeps the first
                for name in names_read(node.value):
                    lines.pop(name, None)
            elif isinstance(node, _Definition) and node.name in lines:
                bases = {name for base in getattr(node, "bases", ()) for name in names_read(base)}
                if node.name not in bases:
                    yield (
                        f"{file}:{lines[node.name]}: {node.name} would never run, because line "
                        f"{node.lineno} defines it again. Rename one of them."
                    )
            lines |= dict.fromkeys(_tests_bound_by(node, module), node.lineno)


def _tests_bound_by(node: ast.AST, module: ModuleType) -> Iterator[str]:
    if isinstance(node, _Definition):
        if isinstance(node, ast.ClassDef) or is_decorated_as_test(node) or node.name in HOOKS:
            yield node.name
    elif isinstance(node, ast.ImportFrom):
        path = importlib.util.resolve_name(
            "." * node.level + (node.module or ""), module.__package__
        )
        offered = vars(sys.modules[path]) if path in sys.modules else {}
        tests = {n for n, value in offered.items() if is_plain_test(value) or is_bench_test(value)}
        for alias in node.names:
            if alias.name == "*":
                yield from tests
            elif alias.name in tests:
                yield alias.asname or alias.name
    elif isinstance(node, ast.If | ast.For | ast.With | ast.Try):
        for inner in ast.iter_child_nodes(node):
            yield from _tests_bound_by(inner, module)
