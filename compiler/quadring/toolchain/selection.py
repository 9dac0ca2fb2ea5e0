"""Chooses the files of a design by what they declare, and refuses any choice that is ambiguous."""

import functools
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from quadring.errors import QuadringError
from quadring.toolchain.outline import Declaration, Outline, Unit

HDL_SUFFIXES = (".sv", ".v")


@dataclass(frozen=True)
class Selected:
    files: tuple[Path, ...]
    """In the order in which to compile them."""
    includes: tuple[Path, ...]
    """The folders to search for included files, in order."""
    defines: tuple[str, ...]
    headers: tuple[Path, ...]
    """The files that were included."""
    declarations: tuple[Declaration, ...]


class Library:
    """Files that join a design only when it needs something that they declare."""

    def __init__(
        self, places: Iterable[Path], includes: Sequence[Path] = (), defines: Sequence[str] = ()
    ) -> None:
        """A place is a file, or a folder that is searched at any depth."""
        self._texts = {file: file.read_bytes() for place in places for file in hdl_files(place)}
        self._includes, self._defines = tuple(includes), tuple(defines)

    def declarations(self, name: str = "") -> Iterator[Declaration]:
        """Those of `name`, or all of them."""
        for file, text in self._texts.items():
            if name.encode() in text:
                declared = _declared_in(file, text, self._includes, self._defines)
                yield from (each for each in declared if name in ("", each.name))

    def file_of(self, name: str) -> Path | None:
        files = list(dict.fromkeys(declaration.file for declaration in self.declarations(name)))
        if len(files) > 1:
            raise QuadringError(
                f"{name} is declared in both {files[0]} and {files[1]}. Remove one of them, or "
                "name the right one in the bench's `sources`."
            )
        return files[0] if files else None


def hdl_files(place: Path) -> Iterator[Path]:
    if place.is_file():
        yield place.resolve()
    for folder, subfolders, names in os.walk(place):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        for path in (Path(folder, name) for name in sorted(names) if not name.startswith(".")):
            if path.suffix in HDL_SUFFIXES and path.is_file():
                yield path.resolve()


def select_files(
    top: str,
    libraries: Sequence[Library],
    listed: Sequence[Path] = (),
    includes: Sequence[Path] = (),
    defines: Sequence[str] = (),
) -> Selected:
    """The `listed` files, and what they lack from the first of `libraries` that has it."""
    listed, found, tried = list(dict.fromkeys(listed)), list[Path](), set[str]()
    outline = Outline()
    while True:
        files = _in_order(listed, found, outline)
        folders = tuple(dict.fromkeys([*includes, *sorted({file.parent for file in files})]))
        outline = Unit(files, folders, defines).outline() if files else outline
        declared = {declaration.name for declaration in outline.declarations}
        missing = sorted({top}.union(*outline.uses.values()) - declared - tried)
        tried.update(missing)
        offers = (_file_of(name, libraries, folders, defines) for name in missing)
        new = [file for file in dict.fromkeys(offers) if file and file not in files]
        if not new:
            break
        found += new
    _refuse_duplicates(outline)
    _refuse_ambiguous_includes(outline, includes, folders)
    headers = tuple(sorted(set(outline.included.values())))
    ordered = tuple(_in_order(listed, found, outline))
    return Selected(ordered, folders, tuple(defines), headers, tuple(outline.declarations))


def _file_of(
    name: str, libraries: Sequence[Library], folders: Sequence[Path], defines: Sequence[str]
) -> Path | None:
    if file := next(filter(None, (library.file_of(name) for library in libraries)), None):
        return file
    # Verilator would take such a file from an include folder by itself, unseen.
    named = (folder / f"{name}{suffix}" for folder in folders for suffix in HDL_SUFFIXES)
    return Library(named, folders, defines).file_of(name)


@functools.lru_cache(maxsize=4096)
def _declared_in(
    file: Path, text: bytes, includes: tuple[Path, ...], defines: tuple[str, ...]
) -> list[Declaration]:
    """`text` is there to key the cache."""
    declarations = Unit([file], [*includes, file.parent], defines).outline().declarations
    return [declaration for declaration in declarations if declaration.file == file]


def _in_order(listed: Sequence[Path], found: Sequence[Path], outline: Outline) -> list[Path]:
    """The listed files keep their order, and a package comes before whatever uses it."""
    homes = {declaration.name: declaration.file for declaration in outline.declarations}
    packages = {each.file for each in outline.declarations if each.kind == "package"}
    ordered: list[Path] = []
    visited: set[Path] = set()

    def visit(file: Path, among: set[Path]) -> None:
        if file not in visited:
            visited.add(file)
            for name in sorted(outline.uses.get(file, ())):
                if name in homes and homes[name] in among:
                    visit(homes[name], among)
            ordered.append(file)

    for file in listed:
        visit(file, packages & {*listed, *found})
    fixed = len(ordered)
    for file in found:
        visit(file, {*found})
    return ordered[:fixed] + sorted(ordered[fixed:], key=lambda file: file not in packages)


def _refuse_duplicates(outline: Outline) -> None:
    """Verilator would keep the first, with a warning that nobody reads."""
    firsts: dict[tuple[str, bool], Declaration] = {}
    for second in outline.declarations:
        first = firsts.setdefault((second.name, second.kind == "package"), second)
        if first != second:
            raise QuadringError(
                f"{first.name} is declared in both {first.file}:{first.first_line} and "
                f"{second.file}:{second.first_line}. Leave one of them out."
            )


def _refuse_ambiguous_includes(
    outline: Outline, named: Sequence[Path], folders: Sequence[Path]
) -> None:
    """Only the folders that the user named have an order that somebody chose."""
    for name, chosen in outline.included.items():
        if any((folder / name).is_file() for folder in named):
            continue
        for other in (folder / name for folder in folders):
            if other.is_file() and other.read_bytes() != chosen.read_bytes():
                raise QuadringError(
                    f'`include "{name}" could mean {chosen} or {other}. Rename one of them, or '
                    "name the right folder in the bench's `includes`."
                )
