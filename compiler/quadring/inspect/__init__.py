"""What a model asks of the accelerator, found without calibration data."""

from quadring.inspect.contract import inspect_model

__all__ = ["inspect_model"]
