"""Follows a page as its reader would: writes its files, runs its commands, compares the output."""

import os
import re
import signal
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from .blocks import Block, ManualError, Role

_INTERPRETERS = {
    "sh": ("bash", "-e", "-o", "pipefail", "-c"),
    "python": ("python", "-c"),
    "diff": ("sh", "-c", 'printf %s "$0" | git apply'),
}


def follow(blocks: Iterable[Block], folder: Path, environment: Mapping[str, str]) -> None:
    printed = ""
    for block in _with_python_joined(blocks):
        if block.role == Role.FILE:
            (folder / block.argument).parent.mkdir(parents=True, exist_ok=True)
            (folder / block.argument).write_text(block.text, encoding="utf-8")
        elif block.role == Role.OUTPUT:
            _find_lines(block, printed)
        elif block.role in (Role.RUN, Role.GIVEN, Role.FAILS):
            printed = _run(block, folder, environment)


def _with_python_joined(blocks: Iterable[Block]) -> list[Block]:
    """Python blocks that follow one another are one session."""
    joined: list[Block] = []
    for block in blocks:
        pair = [*joined[-1:], block]
        if [(each.language, each.role) for each in pair] == [("python", Role.RUN)] * 2:
            joined[-1] = replace(joined[-1], text=joined[-1].text + block.text)
        else:
            joined.append(block)
    return joined


def _run(block: Block, folder: Path, environment: Mapping[str, str]) -> str:
    # A pipe would stay open for as long as a command's background jobs do.
    with tempfile.TemporaryFile("w+", encoding="utf-8") as log:
        process = subprocess.Popen(
            [*_INTERPRETERS[block.language], block.text],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=subprocess.STDOUT,
            process_group=0,
        )
        try:
            status = process.wait()
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)
        log.seek(0)
        printed = log.read()
    if bool(status) != (block.role == Role.FAILS):
        raise ManualError(f"{block.place}: the example exited with {status}:\n{printed}")
    return printed


def _find_lines(block: Block, printed: str) -> None:
    """Each line must appear, in order. Spacing is free, and `…` stands for any text."""
    rest = iter(" ".join(line.split()) for line in printed.splitlines())
    for line in filter(str.strip, block.text.splitlines()):
        pattern = ".*".join(map(re.escape, " ".join(line.split()).split("…")))
        if line.strip() != "…" and not any(re.fullmatch(pattern, each) for each in rest):
            raise ManualError(f"{block.place}: the output has no line\n{line}\nIt is:\n{printed}")
