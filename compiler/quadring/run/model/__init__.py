"""The machine model: executes a bundle's bytes, and knows nothing of the graph behind them."""

from quadring.run.model.kernels import Collection
from quadring.run.model.machine import MachineModel, ModelError, UopRun, Write

__all__ = ["Collection", "MachineModel", "ModelError", "UopRun", "Write"]
