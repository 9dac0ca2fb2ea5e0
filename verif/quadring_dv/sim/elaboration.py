"""Asks the slang compiler about a design. That takes milliseconds, where a build takes seconds."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pyslang
from pyslang import ast, syntax


class Port(NamedTuple):
    width: int
    elements: int
    """The size of its outermost dimension."""


def vector_ports(
    top: str, sources: Sequence[Path], parameters: Sequence[tuple[str, int]]
) -> dict[str, Port]:
    """Empty if the top does not elaborate; the simulator's build then says why."""
    compilation, _keep_alive = _compile(top, sources, parameters, {})
    return {
        port.name: Port(port.type.bitWidth, port.type.fixedRange.width)
        for instance in compilation.getRoot().topInstances
        for port in instance.body.portList
        if isinstance(port, ast.PortSymbol) and port.type.isIntegral
    }


def count_errors(top: str, sources: Sequence[Path], texts: Mapping[Path, str]) -> int:
    """The errors in the design when `texts` stand in for those files."""
    compilation, _keep_alive = _compile(top, sources, (), texts)
    return sum(diagnostic.isError() for diagnostic in compilation.getAllDiagnostics())


def _compile(
    top: str,
    sources: Sequence[Path],
    parameters: Sequence[tuple[str, int]],
    texts: Mapping[Path, str],
) -> tuple[Any, object]:
    """The compilation, and the objects that it points into without owning them."""
    manager, options, tops = pyslang.SourceManager(), ast.CompilationOptions(), {top}
    for folder in sorted({source.parent for source in sources}):
        manager.addUserDirectories(str(folder))
    options.topModules = tops
    options.paramOverrides = [f"{name}={value}" for name, value in parameters]
    bag = pyslang.Bag([options])
    compilation = ast.Compilation(bag)
    for source in sources:
        text = texts[source] if source in texts else source.read_text(errors="replace")
        compilation.addSyntaxTree(syntax.SyntaxTree.fromText(text, manager, source.name))
    return compilation, (manager, options, tops, bag)
