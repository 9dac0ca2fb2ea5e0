"""Warns of inputs that do not fit the range that the dies' input has."""

from collections.abc import Iterable

from quadring.quantize.inputs import Floats
from quadring.quantize.interface import NOTABLE_SATURATION, HostInterface

_MOST_NAMED = 3
_REMEDY = (
    "Compile with the model's own --mean and --std, and calibrate on inputs like these. "
    "An array is not preprocessed, so it must be in the model's units already."
)


class SaturationWatch:
    """Takes each input's `HostInterface.saturation`, and names the first few that are notable."""

    def __init__(self) -> None:
        self._named: list[str] = []
        self._count = 0

    def note(self, origin: str, share: float) -> None:
        if share >= NOTABLE_SATURATION:
            self._count += 1
            if self._count <= _MOST_NAMED:
                self._named.append(f"{origin} ({share:.0%} of its values are clipped)")

    def warnings(self, input_name: str) -> list[str]:
        if not self._count:
            return []
        others = self._count - len(self._named)
        named = ", ".join(self._named) + (f" and {others:,} more" if others else "")
        return [f"The range of the model's input, {input_name}, is saturated by {named}. {_REMEDY}"]


def calibration_saturation_warnings(
    interface: HostInterface, inputs: Iterable[Floats]
) -> list[str]:
    """For a model that brings its input's range, which no calibration can widen."""
    worst = max(map(interface.saturation, inputs))
    if worst < NOTABLE_SATURATION:
        return []
    return [
        f"The calibration inputs saturate the range that the model gives its input, "
        f"{interface.input.name}: up to {worst:.0%} of an input's values are clipped. Compile with "
        "the model's own --mean and --std, or give arrays that are in the model's units."
    ]
