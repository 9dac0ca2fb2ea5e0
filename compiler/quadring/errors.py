"""The errors that users see, and what their messages share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager


class QuadringError(Exception):
    """A problem with the user's input. The message names the cause and the remedy."""


class CompilerFault(QuadringError):
    """The compiler has checked its own work, and found it wrong."""


def reworded(error: QuadringError, message: str) -> QuadringError:
    """A fault of the compiler stays one."""
    return (CompilerFault if isinstance(error, CompilerFault) else QuadringError)(message)


@contextmanager
def naming(file: object) -> Iterator[None]:
    """Puts the file's name before the message of any `QuadringError`."""
    try:
        yield
    except QuadringError as error:
        raise reworded(error, f"{file}: {error}") from error


def some_of(items: Sequence[object], most: int = 5) -> str:
    """The first few, and how many more there are."""
    others = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(map(str, items[:most])) + others
