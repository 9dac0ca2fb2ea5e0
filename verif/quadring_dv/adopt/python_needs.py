"""What existing test modules import and open, as far as reading them can tell."""

import ast
import importlib.machinery
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from quadring.errors import QuadringError
from quadring_dv.adopt.flow import Flow
from quadring_dv.results.wording import warn
from quadring_dv.sim.discovery import OWN_PACKAGES

_MOST_LEVELS_UP = 4
_LONGEST_PATH = 200


def add_python_needs(flow: Flow) -> None:
    """Adds the folders that a parent Makefile would have put on the path, and data further up."""
    trees: dict[Path, ast.Module] = {}
    wanted, missing = list(flow.modules), set[str]()
    for module in wanted:
        file = _find(module, flow.path) or _find_higher_up(module, flow)
        if file and file not in trees:
            trees[file] = _parse(file)
            wanted += [name for name in _imports(trees[file]) if name not in wanted]
        elif not file and module in flow.modules:
            raise QuadringError(f"The test module {module} is not in {flow.root} or on PYTHONPATH.")
        elif not file and not _is_importable(module, flow):
            missing.add(module)
    for module in sorted(m for m in missing if m.rpartition(".")[0] not in missing):
        warn(f"the tests import {module}, which is not installed for {sys.executable}")
    texts = {
        node.value
        for tree in trees.values()
        for node in ast.walk(tree)
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    }
    for name in sorted({name for text in texts if (name := _named_outside(text, flow.root))}):
        flow.data.setdefault(name, flow.root / name)


def _find(module: str, folders: list[Path]) -> Path | None:
    stem = module.replace(".", "/")
    files = (folder / name for folder in folders for name in (f"{stem}.py", f"{stem}/__init__.py"))
    return next((file for file in files if file.is_file()), None)


def _find_higher_up(module: str, flow: Flow) -> Path | None:
    if _is_importable(module, flow):
        return None
    for folder in flow.root.parents[:_MOST_LEVELS_UP]:
        if file := _find(module, [folder]):
            flow.path.append(folder)
            return file
    return None


def _is_importable(module: str, flow: Flow) -> bool:
    """Without importing anything. Below a package proper, the package answers for its parts."""
    folders = [*map(str, flow.path), *sys.path]
    if module.partition(".")[0] in (*sys.stdlib_module_names, *OWN_PACKAGES):
        return True
    for part in module.split("."):
        spec = importlib.machinery.PathFinder.find_spec(part, folders)
        if spec is None or spec.origin:
            return spec is not None
        folders = [f"{folder}/{part}" for folder in folders]
    return True


def _parse(file: Path) -> ast.Module:
    try:
        return ast.parse(file.read_bytes())
    except (SyntaxError, ValueError) as error:
        raise QuadringError(f"{file} is not valid Python: {error}") from error


def _imports(tree: ast.Module) -> Iterator[str]:
    """Those that always happen. One in a function or a `try` may well be optional."""
    for node in tree.body:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module


def _named_outside(text: str, root: Path) -> str | None:
    """A path such as `../vectors/a.hex`, or its folder if it is a pattern or only a start."""
    if not (text.startswith("../") and text.isprintable() and len(text) < _LONGEST_PATH):
        return None
    for name in (os.path.normpath(text), os.path.normpath(text.rpartition("/")[0])):
        if (
            name.strip("./")
            and (root / name).exists()
            and not root.is_relative_to((root / name).resolve())
        ):
            return name
    return None
