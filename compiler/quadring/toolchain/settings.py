"""The environment variables that Quadring reads, which a farm's worker takes from its client."""

import os
from collections import ChainMap
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from types import MappingProxyType

_overrides: ContextVar[Mapping[str, str]] = ContextVar("overrides", default=MappingProxyType({}))


def settings() -> Mapping[str, str]:
    return ChainMap(dict(_overrides.get()), os.environ)


@contextmanager
def overridden(variables: Mapping[str, str]) -> Iterator[None]:
    """Affects this thread alone, because a worker's other threads may serve other clients."""
    token = _overrides.set(variables)
    try:
        yield
    finally:
        _overrides.reset(token)
