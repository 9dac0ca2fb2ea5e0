"""Reads a simulator's arguments, and the `.f` lists of them that designs come with."""

import os
import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from quadring.errors import QuadringError
from quadring.files import read_text
from quadring.toolchain.selection import HDL_SUFFIXES

LIST_SUFFIXES = (".f", ".F", ".flist", ".vc", ".lst")
SOURCE_SUFFIXES = (".sv", ".v", ".svh", ".vh", ".svi", ".vlog")
FOREIGN_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".a", ".o", ".so", ".vlt")
_COMMENT = re.compile(r'("[^"\n]*")|(?<!\S)(?://.*|#.*|/\*[\s\S]*?\*/)')
_VARIABLE = re.compile(r"\$(?:\{(\w+)\}|\((\w+)\)|(\w+))")
PASSED_THROUGH = ("-CFLAGS", "-LDFLAGS", "-MAKEFLAGS")
"""The word after each of these is for another tool, however it looks."""


@dataclass
class Arguments:
    """Sorted by what they mean, so that the elaborator sees the same design as the simulator."""

    root: Path
    """Where the simulator would run."""
    sources: list[Path] = field(default_factory=list)
    search: list[Path] = field(default_factory=list)
    includes: list[Path] = field(default_factory=list)
    defines: list[str] = field(default_factory=list)
    foreign: list[Path] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    lists: list[Path] = field(default_factory=list)

    def add_file(self, path: Path, within: tuple[Path, ...] = ()) -> None:
        if path.suffix in LIST_SUFFIXES:
            self._add_list(path, within)
        else:
            (self.foreign if path.suffix in FOREIGN_SUFFIXES else self.sources).append(path)

    def add_words(self, words: Iterable[str], within: tuple[Path, ...] = ()) -> None:
        """`within` are the lists that the words come from, the innermost last."""
        remaining = iter(words)

        def value_of(flag: str) -> str:
            if value := flag[2:] or next(remaining, ""):
                return value
            raise QuadringError(f"{within[-1] if within else 'flags'}: {flag} needs a value.")

        for word in remaining:
            if word.startswith("+incdir+"):
                self.includes += [self._path(name, within) for name in word.split("+")[2:] if name]
            elif word.startswith("+define+"):
                self.defines += filter(None, word.split("+")[2:])
            elif word.startswith("-I"):
                self.includes.append(self._path(value_of(word), within))
            elif word.startswith("-D"):
                self.defines.append(value_of(word))
            elif word.startswith("-y"):
                files = sorted(self._path(value_of(word), within).iterdir())
                self.search += [file for file in files if file.suffix in HDL_SUFFIXES]
            elif word == "-v":
                self.search.append(self._path(value_of(word), within))
            elif word in ("-f", "-F", "-c"):
                self._add_list(self._path(value_of(word), within), within)
            elif word in PASSED_THROUGH:
                self.flags += [word, next(remaining, "")]
            elif word.startswith("+libext+"):
                pass  # modules are found by what the files declare
            elif word[:1] not in "+-" and self._is_a_file(word):
                self.add_file(self._path(word, within), within)
            else:
                self.flags.append(word)

    def _is_a_file(self, word: str) -> bool:
        follows_a_flag = bool(self.flags) and self.flags[-1].startswith("-")
        return (
            word.endswith(SOURCE_SUFFIXES + LIST_SUFFIXES + FOREIGN_SUFFIXES) or not follows_a_flag
        )

    def _add_list(self, path: Path, within: tuple[Path, ...]) -> None:
        def variable(match: re.Match[str]) -> str:
            if (name := match[1] or match[2] or match[3]) not in os.environ:
                raise QuadringError(f"{path} uses ${name}, which is not set. Export it.")
            return os.environ[name]

        if path in within:
            raise QuadringError(f"{path} names itself, directly or through other lists.")
        self.lists.append(path)
        lexer = shlex.shlex(_COMMENT.sub(lambda m: m[1] or "", read_text(path)), posix=True)
        lexer.whitespace_split, lexer.quotes, lexer.commenters = True, '"', ""
        lexer.escape = ""  # a backslash separates folders in lists from Windows
        try:
            words = [_VARIABLE.sub(variable, word) for word in lexer if word != "\\"]
        except ValueError as error:
            raise QuadringError(f"{path}: {error}.") from error
        self.add_words(words, (*within, path))

    def _path(self, name: str, within: tuple[Path, ...]) -> Path:
        """Tools disagree on whether a list's paths start from the list or from the run."""
        starts = [*(path.parent for path in within[-1:]), self.root]
        places = list(dict.fromkeys((s / name.replace("\\", "/")).resolve() for s in starts))
        present = [place for place in places if place.exists()]
        where = f"{within[-1]} names" if within else "The flags name"
        if not present:
            raise QuadringError(f"{where} {name}, but there is no {places[0]}.")
        if len(present) > 1 and present[0].is_file():
            raise QuadringError(f"{where} {name}, which could be {present[0]} or {present[1]}.")
        return present[0]
