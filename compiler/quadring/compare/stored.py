"""Runs a bundle on the machine model, and copies each layer's output as it is written."""

from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from quadring.bundle import Bundle
from quadring.bundle.rings import Descriptor
from quadring.run.model import MachineModel
from quadring.spec.kernels import decode_uop
from quadring.spec.machine import WORD_BYTES
from quadring.spec.registers import LoadTarget

Entry = Mapping[str, Any]  # of the manifest's `tensors`


def _destinations(bundle: Bundle) -> Iterator[tuple[int, int, Entry]]:
    """Each die and descriptor that a layer writes, with its tensor.

    Tensors may take turns in one place. The manifest then lists them in the order of their UOPs.
    """
    outputs = {layer["output"] for layer in bundle.report["layers"]}
    at_place: dict[tuple[int, int, int], deque[Entry]] = defaultdict(deque)
    for tensor in bundle.report["tensors"]:
        for ring in tensor["rings"]:
            if tensor["name"] in outputs and ring["die"] == tensor["die"]:
                at_place[ring["die"], ring["address"], ring["bytes"]].append(tensor)
    for die, image in enumerate(bundle.dies):
        descriptors = image.entries(LoadTarget.DESCRIPTOR)
        bodies = (decode_uop(word)["body"] for word in image.entries(LoadTarget.UOP))
        for index in dict.fromkeys(body["destination"] for body in bodies if "destination" in body):
            ring = Descriptor.decode(descriptors[index])
            if waiting := at_place[die, ring.base, ring.groups * ring.plane_words * WORD_BYTES]:
                yield die, index, waiting.popleft()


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
        self._written = {(die, at): StoredTensor(each) for die, at, each in _destinations(bundle)}
        order = {layer["output"]: index for index, layer in enumerate(bundle.report["layers"])}
        self.tensors = sorted(self._written.values(), key=lambda tensor: order[tensor.name])
        self._machine = MachineModel(bundle, on_layer_write=self._copy)

    def _copy(self, die: int, descriptor: int, rows: range, pixels: np.ndarray) -> None:
        if tensor := self._written.get((die, descriptor)):
            tensor.codes[rows.start : rows.stop] = pixels[..., : tensor.codes.shape[2]]

    def run(self, stored_input: np.ndarray) -> list[np.ndarray]:
        (data,) = self._machine.run([self._bundle.input.to_stream(stored_input)])
        return self._bundle.split_results(data)
