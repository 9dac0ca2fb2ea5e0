"""From the float graph to the integer graph."""

from quadring.quantize.driver import METHODS, QuantizedModel, quantize_model
from quadring.quantize.images import Preprocessing
from quadring.quantize.interface import HostInterface

__all__ = ["METHODS", "HostInterface", "Preprocessing", "QuantizedModel", "quantize_model"]
