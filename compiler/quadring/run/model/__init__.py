"""The machine model: executes a bundle's bytes, and knows nothing of the graph behind them."""

from quadring.run.model.machine import MachineModel, ModelError

__all__ = ["MachineModel", "ModelError"]
