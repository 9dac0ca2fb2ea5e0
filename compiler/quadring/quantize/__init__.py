"""From the float graph to the integer graph."""

from typing import TYPE_CHECKING

from quadring.lazy import on_first_use

if TYPE_CHECKING:
    from quadring.quantize.images import Preprocessing
    from quadring.quantize.interface import HostInterface
    from quadring.quantize.passes import METHODS, QuantizedModel, quantize_model
else:
    __getattr__ = on_first_use(
        __name__,
        METHODS="passes",
        QuantizedModel="passes",
        quantize_model="passes",
        Preprocessing="images",
        HostInterface="interface",
    )

__all__ = ["METHODS", "HostInterface", "Preprocessing", "QuantizedModel", "quantize_model"]
