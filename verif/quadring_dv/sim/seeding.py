"""Seeds every source of randomness that a bench might use, so that a replay is the same run."""

import hashlib
import os
import random
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from importlib.machinery import SourceFileLoader
from types import ModuleType
from typing import Any

import numpy.random

LIBRARIES = tuple({sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})
_REAL = os.urandom, random.Random.seed, SourceFileLoader.exec_module


class Randomness:
    """Takes over `random`, `numpy.random`, and the entropy that unseeded generators ask for."""

    def __init__(self, seed: str) -> None:
        self._entropy = random.Random(f"{seed}/entropy")
        self._is_in_a_library = False
        _, real_seed, real_import = _REAL

        def seed_generator(generator: random.Random, a: Any = None, version: int = 2) -> None:
            real_seed(generator, self._entropy.randbytes(16) if a is None else a, version)

        def import_module(loader: SourceFileLoader, module: ModuleType) -> None:
            is_library = loader.path.startswith(LIBRARIES) and "quadring_dv" not in loader.path
            with self._unnoticed() if is_library and not self._is_in_a_library else nullcontext():
                real_import(loader, module)

        _install(self._entropy.randbytes, seed_generator, import_module)
        random.seed(seed)
        numpy.random.seed(int.from_bytes(hashlib.sha256(seed.encode()).digest()[:4]))
        self._start = self._fingerprint()

    @property
    def was_drawn_from(self) -> bool:
        return self._fingerprint() != self._start

    @contextmanager
    def _unnoticed(self) -> Iterator[None]:
        """Some libraries draw as they are imported, which only some processes do here."""
        states = self._entropy.getstate(), random.getstate(), numpy.random.get_state()
        self._is_in_a_library = True
        try:
            yield
        finally:
            self._is_in_a_library = False
            self._entropy.setstate(states[0])
            random.setstate(states[1])
            numpy.random.set_state(states[2])

    def _fingerprint(self) -> object:
        _, key, *position = numpy.random.get_state()
        return self._entropy.getstate(), random.getstate(), list(key), position


def seed_everything(seed: str) -> None:
    """For the rest of this process."""
    Randomness(seed)


@contextmanager
def seeded_import(seed: str) -> Iterator[Randomness]:
    """If the block draws anything, the modules that it imports suit this seed alone."""
    try:
        yield Randomness(seed)
    finally:
        _install(*_REAL)


def _install(urandom: Any, seed_generator: Any, import_module: Any) -> None:
    # numpy and `secrets` go through `random.SystemRandom`, which has its own name for it.
    os.urandom = random._urandom = urandom  # type: ignore[attr-defined]
    random.Random.seed = seed_generator  # type: ignore[method-assign]
    SourceFileLoader.exec_module = import_module  # type: ignore[method-assign]
