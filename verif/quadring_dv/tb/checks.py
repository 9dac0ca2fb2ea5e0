"""Comparison of actual and expected values, with a message that points at the first difference."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from quadring_dv.tb.context import context

_LONGEST_VALUE = 400
_SEQUENCES = (list, tuple, bytes, bytearray)


class CheckError(AssertionError):
    """The design did something that the bench does not allow."""


class SkipTest(Exception):
    """The test does not apply here."""


def check(actual: Any, expected: Any, what: str) -> None:
    """Fails the test unless the two are equal, and names the first difference.

    Args:
        actual: A number, a dictionary, a list, bytes or an array.
        expected: What it should be. Fields that this lacks are not compared.
        what: What to call it in the message.

    Example:
        ```python
        check(Beat(data=7, last=0), {"data": 7}, "the first beat")
        ```
    """
    difference = _first_difference(actual, expected)
    if difference is not None:
        where, got, wanted = difference
        raise CheckError(
            f"{what}{where} differs\n  expected: {describe(wanted)}\n  actual:   {describe(got)}"
        )
    context.checks += 1


def is_allowed(message: str, patterns: Sequence[str]) -> bool:
    return any(re.search(pattern, message) for pattern in patterns)


def describe(value: Any, longest: int = _LONGEST_VALUE) -> str:
    if isinstance(value, Mapping):
        text = "{" + ", ".join(f"{key}: {describe(item)}" for key, item in value.items()) + "}"
    elif type(value) is int and value > 9:
        text = f"{value:#x}" if value >> 32 else f"{value:#x} ({value})"
    else:
        text = repr(value)
    return text if len(text) <= longest else text[:longest] + "..."


def _first_difference(actual: Any, expected: Any) -> tuple[str, Any, Any] | None:
    actual, expected = _plain(actual), _plain(expected)
    if isinstance(expected, int | bytes) and actual == expected:
        return None
    if isinstance(expected, Mapping) and isinstance(actual, Mapping) and expected:
        for key, wanted in expected.items():
            if key not in actual:
                return f".{key}", "no such field", wanted
            if found := _first_difference(actual[key], wanted):
                return f".{key}{found[0]}", found[1], found[2]
        return None
    if isinstance(expected, _SEQUENCES) and isinstance(actual, _SEQUENCES):
        for index, (got, wanted) in enumerate(zip(actual, expected, strict=False)):
            if found := _first_difference(got, wanted):
                return f"[{index}]{found[0]}", found[1], found[2]
        return None if len(actual) == len(expected) else (" length", len(actual), len(expected))
    return None if actual == expected else ("", actual, expected)


def _plain(value: Any) -> Any:
    """Turns numpy's arrays and scalars into lists and numbers."""
    return value.tolist() if hasattr(value, "tolist") else value
