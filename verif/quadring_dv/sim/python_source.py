"""What can be told about a bench's Python by reading it, without running it."""

import ast
from collections.abc import Iterable
from pathlib import Path
from typing import Any

_PHASES = ("build", "connect", "end_of_elaboration", "start_of_simulation", "run", "extract")
SETTINGS = ("only_with", "simulators", "timeout_cycles", "timeout_seconds", "settle_cycles")
HOOKS = (
    *(f"{phase}_phase" for phase in (*_PHASES, "check", "report", "final")),
    *("stimulus", "configure", "on_reset", "backlog"),
    *SETTINGS,
)
"""What the library calls, or reads, on a test or an environment."""


def is_decorated_as_test(node: Any) -> bool:
    marks = {ast.unparse(mark).partition("(")[0] for mark in node.decorator_list}
    return bool(marks & {"cocotb.test", "pyuvm.test", "test", "cocotb.parametrize"})


def names_read(tree: ast.AST) -> Iterable[str]:
    """The names that are read, or imported."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            yield node.id
        elif isinstance(node, ast.Attribute):
            yield node.attr
        elif isinstance(node, ast.alias):
            yield node.name


def parse(file: Path) -> ast.Module:
    """A file that is not Python has no tests; if it is imported, that fails with its own words."""
    try:
        return ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):
        return ast.Module([], [])
