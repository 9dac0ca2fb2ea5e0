"""Golden vectors from the spec's models. `python -m quadring.vectors` rewrites `vectors/`."""

import json
from collections.abc import Callable
from typing import Any

from quadring.errors import QuadringError
from quadring.toolchain.paths import checkout_root
from quadring.vectors.crc import crc_cases
from quadring.vectors.packets import packet_cases
from quadring.vectors.requantize import requantize_cases

FORMAT_VERSION = 1
BUILDERS: dict[str, Callable[[], list[dict[str, Any]]]] = {
    "crc": crc_cases,
    "packets": packet_cases,
    "requantize": requantize_cases,
}


def render(name: str) -> str:
    """The text of `<name>.json`, with a line for each case so that diffs stay readable."""
    cases = ",\n".join(json.dumps(case) for case in BUILDERS[name]())
    return f'{{"version": {FORMAT_VERSION}, "cases": [\n{cases}\n]}}\n'


def load_cases(name: str) -> list[dict[str, Any]]:
    """The stored cases. An installed wheel has no `vectors/`, and builds the same ones."""
    root = checkout_root()
    stored = json.loads((root / "vectors" / f"{name}.json").read_text() if root else render(name))
    if stored["version"] != FORMAT_VERSION:
        raise QuadringError(
            f"vectors/{name}.json has version {stored['version']}, not {FORMAT_VERSION}. "
            "Rebuild it with `python -m quadring.vectors`."
        )
    return stored["cases"]
