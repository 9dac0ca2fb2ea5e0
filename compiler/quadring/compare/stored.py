"""Runs a bundle on the machine model, and copies each layer's output as it is written."""

from collections.abc import Iterable

import numpy as np

from quadring.bundle import Bundle
from quadring.bundle.tensors import Entry, layer_destinations
from quadring.chain.contents import Chain, Part
from quadring.chain.running import outputs_of
from quadring.onnx_import.members import file_feed
from quadring.quantize import HostInterface
from quadring.quantize.inputs import Input
from quadring.run.inputs import Batch, Inputs
from quadring.run.model import MachineModel, Write


class StoredTensor:
    """Holds the last frame's values, as `[row, x, channel]`."""

    def __init__(self, entry: Entry) -> None:
        self.name, self.die = str(entry["name"]), int(entry["die"])
        _, channels, height, width = entry["shape"]
        self.codes = np.zeros((height, width, channels), f"i{entry['bits'] // 8}")
        self._scale, self._zero_point = np.array(entry["scale"]), np.array(entry["zero_point"])

    def real(self, codes: np.ndarray) -> np.ndarray:
        return ((codes - self._zero_point) * self._scale).astype(np.float32)


class WatchedMachine:
    """After each `run`, `tensors` have what the layers wrote. They are in the layers' order."""

    def __init__(self, bundle: Bundle) -> None:
        self._bundle = bundle
        parts = layer_destinations(bundle)
        tensors = {part.tensor["name"]: StoredTensor(part.tensor) for part in parts.values()}
        self._written = {
            key: tensors[tensor["name"]].codes[..., first_channel:]
            for key, (tensor, first_channel) in parts.items()
        }
        order = {layer["output"]: index for index, layer in enumerate(bundle.report["layers"])}
        self.tensors = sorted(tensors.values(), key=lambda tensor: order[tensor.name])
        self._machine = MachineModel(bundle, on_write=self._copy)

    def _copy(self, write: Write) -> None:
        if (codes := self._written.get((write.die, write.descriptor))) is not None:
            channels = min(codes.shape[2], write.pixels.shape[2])
            codes[write.rows.start : write.rows.stop, :, :channels] = write.pixels[..., :channels]

    def run(self, stored_input: np.ndarray) -> list[np.ndarray]:
        (data,) = self._machine.run([self._bundle.input.to_stream(stored_input)])
        return self._bundle.split_results(data)


class WatchedModel:
    """The same from the model's own input to its outputs, through each part if it has several."""

    def __init__(self, model: Bundle | Chain) -> None:
        self._model = model
        self.interface: HostInterface | Chain = (
            model if isinstance(model, Chain) else HostInterface.from_files(model.host_files)
        )
        bundles = [part.bundle for part in model.parts] if isinstance(model, Chain) else [model]
        self._machines = list(map(WatchedMachine, bundles))
        self.tensors = [tensor for machine in self._machines for tensor in machine.tensors]

    def batch(self, inputs: Input | Iterable[Input]) -> Inputs:
        if isinstance(self._model, Bundle) and isinstance(self.interface, HostInterface):
            return Batch(self._model, self.interface, inputs, camera=None)
        return Inputs(self.interface.input, inputs)

    def run(self, model_input: np.ndarray) -> dict[str, np.ndarray]:
        whole, machines = self.interface, iter(self._machines)
        if isinstance(whole, HostInterface):
            return whole.decode(next(machines).run(whole.encode(model_input)))
        values = file_feed(whole.input.name, model_input, whole.input.members)
        for step in whole.steps:
            if isinstance(step, Part):
                stored = step.interface.encode(step.feed(values))
                values |= step.interface.decode(next(machines).run(stored))
            else:
                values |= step.run(values)
        return outputs_of(whole, values)
