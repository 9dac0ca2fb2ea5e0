"""Functions of one real number: what a chain of elementwise operators amounts to."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

Interval = tuple[float, float]

UNBOUNDED: Interval = (-np.inf, np.inf)


@dataclass(frozen=True, eq=False)
class Curve:
    """An elementwise function, which the dies compute from a table.

    Attributes:
        function: Takes the values of `operands`, or the argument itself if there are none.
        operands: Other curves of the same argument.
        clamp: The bounds, if the function is only a clamp.

    Example:
        ```python
        import numpy as np

        squared_sine = Curve(np.sin).then(Curve(np.square))
        ```
    """

    function: Callable[..., np.ndarray]
    operands: tuple[Curve, ...] = ()
    clamp: Interval | None = None

    def __call__(self, argument: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            return self._evaluate(argument, {})

    def _evaluate(self, argument: np.ndarray, known: dict[Curve, np.ndarray]) -> np.ndarray:
        if self not in known:
            values = [operand._evaluate(argument, known) for operand in self.operands]
            known[self] = self.function(*(values or [argument]))
        return known[self]

    def then(self, outer: Curve) -> Curve:
        """`outer(self(x))`."""
        if IDENTITY in (self, outer):
            return outer if self is IDENTITY else self
        if self.clamp and outer.clamp:
            low, high = outer(np.array(self.clamp))
            return clamp_curve(float(low), float(high))
        return Curve(outer, (self,))


def clamp_curve(low: float, high: float) -> Curve:
    low = min(low, high)  # as ONNX's Clip has it
    return Curve(lambda x: np.clip(x, low, high), clamp=(low, high))


IDENTITY = Curve(lambda x: x, clamp=UNBOUNDED)
