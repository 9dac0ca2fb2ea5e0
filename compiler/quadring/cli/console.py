"""Prints text that may hold a model's or a file's names, which must not steer the terminal."""

import re
import sys
from collections.abc import Iterable

_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def _inert(text: str) -> str:
    return _CONTROLS.sub(lambda found: repr(found[0])[1:-1], text)


def say(text: str) -> None:
    print(_inert(text), flush=True)


def complain(text: str) -> None:
    print(f"quadring: {_inert(text)}", file=sys.stderr)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        complain(f"warning: {warning}")
