"""A normalisation: a `DEPTHWISE` of one tap, whose band passes through the normaliser twice."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar

from quadring.lower import cost
from quadring.lower.layers import LayerOperation, lower_tap_by_tap
from quadring.lower.operation import Addresses, Cycles, Stored
from quadring.quantize.graph import Kind, Layer, Tensor
from quadring.spec.norm import MAX_NORM_PIXELS, norm_fields
from quadring.spec.normalizer import Normalizer


@dataclass(frozen=True, eq=False)
class NormOperation(LayerOperation):
    normalizer: Normalizer

    needs_all_groups: ClassVar[bool] = True

    @property
    def band_limits(self) -> tuple[int, int]:
        return 1, min(self.output.height, MAX_NORM_PIXELS // self.output.width)

    def fields(self, rows: range, addresses: Addresses) -> dict[str, Any]:
        return super().fields(rows, addresses) | norm_fields(self.normalizer.fields)

    def cycles(self, rows: int) -> Cycles:
        once = super().cycles(rows)
        measuring = cost.measuring_cycles(rows * self.output.width, self.output.groups)
        return once._replace(feed=2 * once.feed, output=max(once.feed, measuring) + once.output)


def lower_norm(layer: Layer, stored: Mapping[Tensor, Stored]) -> NormOperation:
    assert layer.normalizer is not None
    scaling = replace(lower_tap_by_tap(replace(layer, kind=Kind.DEPTHWISE), stored), layer=layer)
    shared = {field.name: getattr(scaling, field.name) for field in fields(scaling)}
    return NormOperation(**shared, normalizer=layer.normalizer)
