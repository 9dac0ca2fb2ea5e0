"""Ties the descriptors in a bundle's streams to the tensors in its manifest."""

from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from typing import Any

from quadring.bundle.contents import Bundle
from quadring.bundle.rings import Descriptor
from quadring.spec.kernels import decode_uop
from quadring.spec.machine import WORD_BYTES
from quadring.spec.registers import LoadTarget
from quadring.spec.uop import Opcode

Entry = Mapping[str, Any]  # of the manifest's `tensors`


def layer_destinations(bundle: Bundle) -> Iterator[tuple[int, int, Entry]]:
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
        uops = map(decode_uop, image.entries(LoadTarget.UOP))
        bodies = (uop["body"] for uop in uops if uop["opcode"] != Opcode.COLLECT)
        for index in dict.fromkeys(body["destination"] for body in bodies if "destination" in body):
            ring = Descriptor.decode(descriptors[index])
            if waiting := at_place[die, ring.base, ring.groups * ring.plane_words * WORD_BYTES]:
                yield die, index, waiting.popleft()
