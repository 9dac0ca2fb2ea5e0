"""Takes the RTL that a report ran back out of its pages, for when the checkout has moved on."""

import html
import re
from collections.abc import Sequence
from pathlib import Path

from quadring.errors import QuadringError
from quadring.toolchain import cache_root
from quadring_dv.commands.stored import StoredReport
from quadring_dv.results.coverage import Coverage, file_digest

_SOURCE_LINE = re.compile(r"<pre>(.*?)</pre>")


def restore_sources(
    coverage: Coverage, parts: Sequence[StoredReport], revision: str | None
) -> list[str]:
    """Points `coverage` at the files that ran, and returns the modules that needed a copy.

    A report of the checkout's own `revision` gets none: there, a difference is an edit.
    """
    earlier = [part.folder for part in parts if part.summary.revision != revision]
    restored = []
    for module, file in coverage.files.items():
        digest = coverage.digests[module]
        if file_digest(file) == digest and file.is_file():
            continue
        copy = cache_root() / "merged" / re.sub(r"\W", "_", digest) / file.name
        if not any(_copy_from_page(folder, module, copy) == digest for folder in earlier):
            raise QuadringError(
                f"{file} is missing, or not the file that ran. Merge at the same revision, and "
                "from the same folder of the checkout, as the runs."
            )
        coverage.files[module] = copy
        restored.append(module)
    return restored


def _copy_from_page(report: Path, module: str, copy: Path) -> str | None:
    """Returns the copy's digest."""
    page = report / "modules" / f"{module}.html"
    if not page.is_file():
        return None
    lines = _SOURCE_LINE.findall(page.read_text(encoding="utf-8", errors="replace"))
    copy.parent.mkdir(parents=True, exist_ok=True)
    copy.write_text("".join(f"{html.unescape(line)}\n" for line in lines), encoding="utf-8")
    return file_digest(copy)
