"""Keeps a slow step's result until something it was made from changes."""

import hashlib
import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

FORMAT_VERSION = 1


def cached(
    folder: Path, sources: Iterable[Path], recipe: str, make: Callable[[], dict[str, Any]]
) -> dict[str, Any]:
    """The result of `make`, which is called only if the sources or the recipe are new."""
    digest = hashlib.sha256(f"{FORMAT_VERSION} {recipe}".encode())
    for path in sources:
        digest.update(hashlib.sha256(path.read_bytes()).digest())
    stored = folder / f"result-{digest.hexdigest()[:16]}.json"
    if not stored.exists():
        folder.mkdir(parents=True, exist_ok=True)
        partial = stored.with_suffix(".partial")
        partial.write_text(json.dumps(make(), indent=1))
        partial.replace(stored)
    return json.loads(stored.read_text())
