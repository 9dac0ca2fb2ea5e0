"""How a pass shows what it has left."""

from collections.abc import Callable

Dump = Callable[[str, Callable[[], str]], None]
"""Takes a pass's name, and a function that describes what the pass has left."""


def no_dump(name: str, describe: Callable[[], str]) -> None:
    """Discards a dump without making it."""
