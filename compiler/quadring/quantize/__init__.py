"""From the float graph to the integer graph."""

from typing import TYPE_CHECKING

from quadring.lazy import on_first_use

if TYPE_CHECKING:
    from quadring.quantize.driver import METHODS, QuantizedModel, quantize_model
    from quadring.quantize.images import Preprocessing
    from quadring.quantize.interface import HostInterface
else:
    __getattr__ = on_first_use(
        __name__,
        METHODS="driver",
        QuantizedModel="driver",
        quantize_model="driver",
        Preprocessing="images",
        HostInterface="interface",
    )

__all__ = ["METHODS", "HostInterface", "Preprocessing", "QuantizedModel", "quantize_model"]
