"""Finds the zoo's models, and keeps each one's result until it or the sources change."""

import hashlib
import json
import sys
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any

from benchmarks.rows import FOLDER, data_folder
from quadring.errors import QuadringError

CHECKOUT = Path(__file__).resolve().parents[2]
EXPORTED = CHECKOUT / "build/zoo"

Result = dict[str, Any]


def _find(name: str, data: Path) -> Path | None:
    paths = (folder / f"{name}.onnx" for folder in (EXPORTED, data / "zoo", data / "models"))
    return next((path for path in paths if path.exists()), None)


def _fingerprint(model: Path) -> str:
    """Of all that a result depends on."""
    sources = [*CHECKOUT.glob("compiler/quadring/**/*.py"), *CHECKOUT.glob("rtl/**/*.sv")]
    digest = hashlib.sha256()
    for path in (model, *sorted(sources)):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def measure_or_recall(
    group: str,
    known: Collection[str],
    names: Sequence[str],
    measure: Callable[[str, Path, Path], Result],
) -> dict[str, Result]:
    """Those models, and any other known ones whose kept result is of today's sources.

    `measure` takes a model's name, its file and the data's folder.
    """
    data = data_folder()
    if unknown := [name for name in names if name not in known]:
        raise QuadringError(f"There is no model {unknown[0]}. Choose from {', '.join(known)}.")
    paths = {name: path for name in known if (path := _find(name, data))}
    if missing := [name for name in names if name not in paths]:
        raise QuadringError(
            f"Neither {EXPORTED} nor {data / 'zoo'} has {', '.join(missing)}. "
            "Run make zoo, or pick other models with MODELS; see figures.md."
        )
    (FOLDER / group).mkdir(parents=True, exist_ok=True)
    results = {}
    for name, path in paths.items():
        file, fingerprint = FOLDER / f"{group}/{name}.json", _fingerprint(path)
        if file.exists() and (kept := json.loads(file.read_text()))["fingerprint"] == fingerprint:
            results[name] = kept
        elif name in names:
            print(f"Measuring {name}", file=sys.stderr)
            results[name] = measure(name, path, data) | {"fingerprint": fingerprint}
            file.write_text(json.dumps(results[name], indent=1))
    return results
