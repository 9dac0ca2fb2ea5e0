"""Seeds every source of randomness that a bench might use, so that a replay is the same run."""

import hashlib
import os
import random
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import FrameType
from typing import Any

import numpy.random

LIBRARIES = tuple({sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})
_REAL_URANDOM, _REAL_SEED = os.urandom, random.Random.seed


@dataclass
class Draws:
    happened: bool = False


def seed_everything(seed: str, draws: Draws | None = None) -> None:
    """Generators that are made without a seed ask the system for one, so that is replaced too."""
    own, libraries = random.Random(f"{seed}/entropy"), random.Random("libraries")

    def urandom(size: int, /) -> bytes:
        # Whether a library is being imported for the first time must not shift the bench's draws.
        if _is_importing_a_library(sys._getframe()):
            return libraries.randbytes(size)
        if draws:
            draws.happened = True
        return own.randbytes(size)

    def seed_generator(generator: random.Random, a: Any = None, version: int = 2) -> None:
        _REAL_SEED(generator, urandom(16) if a is None else a, version)

    _replace_entropy(urandom, seed_generator)
    random.seed(seed)
    numpy.random.seed(int.from_bytes(hashlib.sha256(seed.encode()).digest()[:4]))


@contextmanager
def seeded_import(seed: str) -> Iterator[Draws]:
    """Afterwards, says whether the block drew anything: its modules then suit this seed alone."""
    seed_everything(seed, draws := Draws())
    before = _states()
    try:
        yield draws
    finally:
        draws.happened |= _states() != before
        _replace_entropy(_REAL_URANDOM, _REAL_SEED)


def _replace_entropy(urandom: Any, seed_generator: Any) -> None:
    # numpy and `secrets` go through `random.SystemRandom`, which has its own name for it.
    os.urandom = random._urandom = urandom  # type: ignore[attr-defined]
    random.Random.seed = seed_generator  # type: ignore[method-assign]


def _states() -> object:
    _, key, *position = numpy.random.get_state()
    return random.getstate(), bytes(key), position  # type: ignore[arg-type]


def _is_importing_a_library(frame: FrameType | None) -> bool:
    while frame and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    return (
        frame is not None
        and frame.f_code.co_filename.startswith(LIBRARIES)
        and ("quadring_dv" not in frame.f_code.co_filename)
    )
