"""Functional coverage. Bins are known by name, so runs with different parameters merge soundly."""

import itertools
from collections import Counter
from collections.abc import Callable, Container, Hashable, Iterable, Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Any

from pyuvm import uvm_component

from quadring_dv.tb.checks import CheckError

BOOL = {"no": False, "yes": True}

Bins = Mapping[str, Any] | Iterable[Hashable]
"""Values that each get a bin, or names for a value, a collection of values or a predicate."""

_Filter = Callable[..., object]


class _Point:
    def __init__(self, bins: Bins) -> None:
        named = bins if isinstance(bins, Mapping) else {_label(value): value for value in bins}
        self._exact = not isinstance(bins, Mapping)
        # A range that the parameters leave empty is no bin at all.
        self.bins = {name: rule for name, rule in named.items() if rule != range(0)}
        self.illegal: list[Any] = []

    def names_for(self, value: Hashable) -> tuple[str, ...]:
        return tuple(
            name
            for name, rule in self.bins.items()
            if (value == rule if self._exact else _matches(value, rule))
        )


@dataclass(frozen=True)
class _Cross:
    points: tuple[str, ...]
    bins: tuple[tuple[str, ...], ...]
    illegal: frozenset[tuple[str, ...]]


class Covergroup(uvm_component):
    """Cover points, and crosses of them.

    Args:
        name: The group's name in the report and in test plans.
        parent: The environment that holds it.
        **points: Each point's bins. A list gives each of its values a bin. A dictionary names the
            bins, and each is a value, a collection or a predicate.

    Example:
        ```python
        # In build_phase:
        self.cover = Covergroup("job", self, relu=BOOL, rows={"one": 1, "few": range(2, 9)})
        self.cover.cross("relu", "rows")
        # In stimulus:
        self.env.cover.sample(relu=True, rows=4)
        ```
    """

    def __init__(self, name: str, parent: uvm_component, /, **points: Bins) -> None:
        super().__init__(name, parent)
        self._points = {point: _Point(bins) for point, bins in points.items()}
        self._crosses: list[_Cross] = []
        self._samples: Counter[tuple[tuple[str, Hashable], ...]] = Counter()

    def cross(
        self, *points: str, ignore: _Filter | None = None, illegal: _Filter | None = None
    ) -> None:
        """Covers every combination of bins. The filters get one bin name for each point."""
        combinations = list(itertools.product(*(self._point(point).bins for point in points)))
        banned = frozenset(names for names in combinations if illegal and illegal(*names))
        wanted = (n for n in combinations if n not in banned and not (ignore and ignore(*n)))
        self._crosses.append(_Cross(points, tuple(wanted), banned))

    def illegal(self, point: str, rule: Any) -> None:
        """Fails the test on a value, a collection of values, or whatever a predicate accepts."""
        self._point(point).illegal.append(rule)

    def sample(self, /, **values: Hashable) -> None:
        """Counts one observation. A cross counts it only if all of its points are given."""
        # Sorting samples into bins waits for the end, so a repeat costs one look-up.
        sample = tuple(values.items())
        if sample not in self._samples:
            self._refuse_illegal(values)
        self._samples[sample] += 1

    def hits(self) -> dict[str, dict[str, int]]:
        """The count of every bin, by point or cross."""
        axes = [
            _Cross((n,), tuple((b,) for b in p.bins), frozenset()) for n, p in self._points.items()
        ]
        result = {}
        for cross in (*axes, *self._crosses):
            counts: Counter[tuple[str, ...]] = Counter()
            for sample, count in self._samples.items():
                for names in self._bins_hit(cross, dict(sample)):
                    counts[names] += count
            title = f"{self.get_name()}.{' × '.join(cross.points)}"
            result[title] = {", ".join(names): counts[names] for names in cross.bins}
        return result

    def _point(self, name: str) -> _Point:
        if name not in self._points:
            raise ValueError(f"{self.get_name()} has no point {name}: only {list(self._points)}")
        return self._points[name]

    def _bins_hit(self, cross: _Cross, values: Mapping[str, Hashable]) -> Iterable[tuple[str, ...]]:
        if not all(point in values for point in cross.points):
            return ()
        return itertools.product(*(self._points[p].names_for(values[p]) for p in cross.points))

    def _refuse_illegal(self, values: Mapping[str, Hashable]) -> None:
        for name, value in values.items():
            if any(_matches(value, rule) for rule in self._point(name).illegal):
                raise CheckError(f"{self.get_name()}.{name} took the illegal value {value!r}")
        for cross in self._crosses:
            if cross.illegal and not cross.illegal.isdisjoint(self._bins_hit(cross, values)):
                seen = ", ".join(f"{point}={values[point]!r}" for point in cross.points)
                raise CheckError(f"{self.get_name()} saw the illegal combination {seen}")


def _label(value: Hashable) -> str:
    return value.name if isinstance(value, Enum) else str(value)


def _matches(value: Hashable, rule: Any) -> bool:
    if callable(rule):
        return bool(rule(value))
    if isinstance(rule, Container) and not isinstance(rule, str | Enum):
        return value in rule
    return value == rule
