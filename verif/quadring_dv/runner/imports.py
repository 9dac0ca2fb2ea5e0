"""Follows a bench's imports by reading its Python, so those inside functions count too."""

import ast
import functools
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from quadring_dv.sim.discovery import OWN_PACKAGES
from quadring_dv.sim.python_source import parse
from quadring_dv.sim.seeding import LIBRARIES

_EVERY_NAME = "*"


@dataclass(frozen=True)
class _Import:
    level: int
    """How many dots it starts with."""
    module: str
    name: str = _EVERY_NAME
    on_first_use_of: str = ""
    """A lazy package imports this only when it is asked for that name."""


class ImportReader:
    def __init__(self, known: Iterable[Path]) -> None:
        """A bench may add any folder to `sys.path`, so `known` files are also found by name."""
        self._homes: dict[str, set[Path]] = {}
        for file in (file for file in known if file.suffix == ".py"):
            for place in (file.with_suffix(""), *file.parents):
                self._homes.setdefault(place.name, set()).add(place.parent)
        self._imports: dict[Path, Sequence[_Import]] = {}
        self._exists = functools.cache(Path.exists)
        self._places: dict[tuple[Path, str], list[Path]] = {}

    def files_of(
        self, modules: Iterable[str], folders: Sequence[Path] = (), files: Iterable[Path] = ()
    ) -> set[Path]:
        """The `files`, and all that they or `modules` may import. Some of those do not exist."""
        path = [*folders, *(Path(p) for p in sys.path if p and not p.startswith(LIBRARIES))]
        waiting = [(file, _EVERY_NAME) for file in files]
        for module in modules:
            waiting += self._targets(_Import(0, module), Path(), path)
        seen: set[tuple[Path, str]] = set()
        while waiting:
            file, wanted = item = waiting.pop()
            if item not in seen:
                is_new = (file, "") not in seen
                seen |= {item, (file, "")}
                for each in self._imports_in(file):
                    lazy = each.on_first_use_of
                    if wanted in (lazy, _EVERY_NAME) if lazy else is_new:
                        waiting += self._targets(each, file, path)
        return {file for file, _ in seen}

    def _imports_in(self, file: Path) -> Sequence[_Import]:
        if file not in self._imports:
            self._imports[file] = _read_imports(file, file.read_bytes()) if file.is_file() else ()
        return self._imports[file]

    def _targets(self, each: _Import, file: Path, path: Sequence[Path]) -> list[tuple[Path, str]]:
        """Each file that the import may run, with the name that it wants from it."""
        parts = each.module.split(".") if each.module else []
        if each.level:
            bases = list(file.parents[each.level - 1 : each.level])
        else:
            bases = self._bases_of(parts[0], path)
        steps = [(parts[:count], "") for count in range(0 if each.level else 1, len(parts))]
        steps += [(parts, each.name), ([*parts, each.name], _EVERY_NAME)]
        return [
            (place, wanted)
            for base in bases
            for names, wanted in steps
            for place in self._files_at(base, "/".join(names))
        ]

    def _bases_of(self, top: str, path: Sequence[Path]) -> list[Path]:
        """All that have it, since each bench may put the folders of `sys.path` in its own order."""
        if top in OWN_PACKAGES:
            return [Path(sys.modules[top].__path__[0]).parent]
        bases = [base for base in path if any(map(self._exists, self._files_at(base, top)))]
        if bases or top in sys.stdlib_module_names:
            return bases
        return sorted(self._homes.get(top, ()))

    def _files_at(self, base: Path, name: str) -> list[Path]:
        if (base, name) not in self._places:
            places = (base / name / "__init__.py", base / f"{name}.py")
            self._places[base, name] = [place.resolve() for place in places]
        return self._places[base, name]


@functools.cache
def _read_imports(file: Path, text: bytes) -> Sequence[_Import]:
    """`text` is there to key the cache."""
    return tuple(_imports(parse(file)))


def _imports(tree: ast.Module) -> Iterator[_Import]:
    """What a module with a `__getattr__` lists for the type checker, it imports on first use."""
    lazy = {
        node
        for test in tree.body
        if isinstance(test, ast.If) and ast.unparse(test.test) == "TYPE_CHECKING"
        if any("__getattr__" in ast.unparse(other) for other in test.orelse)
        for node in test.body
    }
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (_Import(0, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                first_use = (alias.asname or alias.name) if node in lazy else ""
                yield _Import(node.level, node.module or "", alias.name, first_use)
