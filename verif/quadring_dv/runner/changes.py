"""Asks git which files of a repository have changed since a revision."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from quadring.errors import QuadringError
from quadring.toolchain import cache_root, reports_root
from quadring_dv.results.git import git_output


@dataclass(frozen=True)
class Changes:
    """Every path is absolute, with its links followed. A folder stands for all that it holds."""

    root: Path
    revision: str
    changed: frozenset[Path]
    """Committed, staged, unstaged or untracked. A renamed file is here under both names."""
    watched: frozenset[Path]
    """The files and submodules whose changes git would tell."""

    def touches(self, file: Path) -> bool:
        return not self.changed.isdisjoint((file, *file.parents))

    def watches(self, file: Path) -> bool:
        return not self.watched.isdisjoint((file, *file.parents))

    def earlier_text(self, file: Path) -> str:
        return (
            git_output(self.root, "show", f"{self.revision}:{os.path.relpath(file, self.root)}")
            or ""
        )


def repository_of(folder: Path) -> Path:
    if shutil.which("git") is None:
        raise QuadringError("--changed needs git, which is not on PATH. Install it.")
    if root := git_output(folder, "rev-parse", "--show-toplevel"):
        return Path(root.removesuffix("\n")).resolve()
    raise QuadringError(
        f"git finds no repository that it can read around {folder}, so it cannot tell what has "
        "changed. Run without --changed."
    )


def changes_since(revision: str, root: Path) -> Changes:
    found = git_output(root, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    if not (found and (commit := found.strip()).isalnum()):
        raise QuadringError(
            f"'{revision}' is not a commit of the repository {root}. Name a branch, a tag or a "
            "commit, such as main or HEAD~1. In a shallow clone, fetch it first."
        )

    def files(*arguments: str) -> set[Path]:
        if (listing := git_output(root, arguments[0], "-z", *arguments[1:])) is None:
            raise QuadringError(f"`git {arguments[0]}` fails in {root}. Run without --changed.")
        return {Path(os.path.realpath(root / name)) for name in listing.split("\0") if name}

    difference = ("diff", "--name-only", "--no-renames", "--ignore-submodules=none")
    untracked = set(filter(_is_source, files("ls-files", "--others", "--exclude-standard")))
    changed = files(*difference, commit, "--") | files(*difference, "--cached", commit, "--")
    watched = files("ls-files") | untracked
    return Changes(root, commit, frozenset(changed | untracked), frozenset(watched))


def _is_source(path: Path) -> bool:
    """A repository need not ignore what a regression leaves behind, or its virtual environment."""
    return not any(
        folder.name == "__pycache__"
        or folder in (reports_root(), cache_root())
        or (folder / "pyvenv.cfg").is_file()
        for folder in (path, *path.parents)
    )
