"""What SystemVerilog files declare, use and include, as the slang compiler reads them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import pyslang
from pyslang import parsing, syntax

_Kind = syntax.SyntaxKind
_DECLARATIONS = {
    _Kind.ModuleDeclaration: "module",
    _Kind.InterfaceDeclaration: "interface",
    _Kind.ProgramDeclaration: "program",
    _Kind.PackageDeclaration: "package",
    _Kind.UdpDeclaration: "primitive",
}


class Declaration(NamedTuple):
    name: str
    kind: str
    file: Path
    first_line: int
    last_line: int


@dataclass
class Outline:
    declarations: list[Declaration] = field(default_factory=list)
    uses: dict[Path, set[str]] = field(default_factory=dict)
    """The modules, interfaces and packages that each file names, itself or in its includes."""
    included: dict[str, Path] = field(default_factory=dict)
    """The file that each `include directive found, by the name that it gave."""


class Unit:
    """Files parsed in order as one compilation unit, which is how the simulators read them."""

    def __init__(
        self,
        files: Sequence[Path],
        includes: Sequence[Path] = (),
        defines: Sequence[str] = (),
        texts: Mapping[Path, str] | None = None,
    ) -> None:
        """`defines` are `NAME` or `NAME=value`. `texts` stand in for those files."""
        self.manager = pyslang.SourceManager()
        self.manager.setDisableLocalIncludes(True)  # the simulators search only the folders
        options = parsing.PreprocessorOptions()
        options.predefines, options.additionalIncludePaths = list(defines), list(includes)
        # The tree points into these without owning them.
        self._options = pyslang.Bag([options])
        given = {path: self.manager.assignText(str(path), t) for path, t in (texts or {}).items()}
        buffers = [given.get(file) or self.manager.readSource(str(file)) for file in files]
        self._listed = {buffer.id: file for buffer, file in zip(buffers, files, strict=True)}
        self.tree: Any = syntax.SyntaxTree.fromBuffers(buffers, self.manager, self._options)

    def file_at(self, location: Any) -> Path:
        """The file whose text, or whose use of a macro, is at `location`."""
        buffer = self.manager.getFullyExpandedLoc(location).buffer
        return self._listed.get(buffer) or Path(self.manager.getFullPath(buffer))

    def outline(self) -> Outline:
        outline = Outline()

        def use(token: Any) -> None:
            location = self.manager.getFullyExpandedLoc(token.location)
            while location and location.buffer not in self._listed:
                including = self.manager.getIncludedFrom(location.buffer)
                location = self.manager.getFullyExpandedLoc(including)
            if location:
                outline.uses.setdefault(self._listed[location.buffer], set()).add(token.valueText)

        def scoped_name(node: Any) -> None:
            if node.separator.rawText == "::":
                use(node.getFirstToken())

        def named_type(node: Any) -> None:
            # A port whose type is a bare name may be an interface.
            if node.parent.kind in (_Kind.VariablePortHeader, _Kind.DataDeclaration):
                use(node.getFirstToken())

        self.tree.root.visit(
            lookup_table={
                _Kind.HierarchyInstantiation: lambda node: use(node.type),
                _Kind.PackageImportItem: lambda node: use(node.package),
                _Kind.InterfacePortHeader: lambda node: use(node.nameOrKeyword),
                _Kind.VirtualInterfaceType: lambda node: use(node.name),
                _Kind.ScopedName: scoped_name,
                _Kind.NamedType: named_type,
            }
        )
        for node in self.tree.root.members:
            if kind := _DECLARATIONS.get(node.kind):
                name = node.name if kind == "primitive" else node.header.name
                first, last = name.location, node.getLastToken().location
                lines = (self.manager.getLineNumber(end) for end in (first, last))
                declaration = Declaration(name.valueText, kind, self.file_at(first), *lines)
                outline.declarations.append(declaration)
        for include in self.tree.getIncludeDirectives():
            if include.buffer:
                outline.included[include.path] = Path(self.manager.getFullPath(include.buffer.id))
        return outline
