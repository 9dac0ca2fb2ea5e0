"""Ties the descriptors in a bundle's streams to the tensors in its manifest."""

from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from quadring.bundle.contents import Bundle, DieImage
from quadring.bundle.rings import Descriptor
from quadring.spec.kernels import decode_uop
from quadring.spec.machine import LANES, WORD_BYTES
from quadring.spec.registers import LoadTarget
from quadring.spec.uop import Opcode

Entry = Mapping[str, Any]  # of the manifest's `tensors`


class TensorPart(NamedTuple):
    """What a descriptor views."""

    tensor: Entry
    first_channel: int = 0


Parts = dict[tuple[int, int], TensorPart]  # by die and descriptor


def _descriptors(image: DieImage) -> list[Descriptor]:
    return list(map(Descriptor.decode, image.entries(LoadTarget.DESCRIPTOR)))


def _destinations(bundle: Bundle) -> Iterator[tuple[int, int]]:
    for die, image in enumerate(bundle.dies):
        uops = map(decode_uop, image.entries(LoadTarget.UOP))
        bodies = (uop["body"] for uop in uops if uop["opcode"] != Opcode.COLLECT)
        for index in dict.fromkeys(body["destination"] for body in bodies if "destination" in body):
            yield die, index


def _by_address(bundle: Bundle) -> Parts:
    """The layers' outputs in a bundle of the first release, whose manifest numbers no rings.

    Tensors may take turns in one place. The manifest then lists them in the order of their UOPs.
    """
    outputs = {layer["output"] for layer in bundle.report["layers"]}
    at_place: dict[tuple[int, int, int], deque[Entry]] = defaultdict(deque)
    for tensor in bundle.report["tensors"]:
        for ring in tensor["rings"]:
            if tensor["name"] in outputs and ring["die"] == tensor["die"]:
                at_place[ring["die"], ring["address"], ring["bytes"]].append(tensor)
    descriptors, parts = list(map(_descriptors, bundle.dies)), {}
    for die, index in _destinations(bundle):
        ring = descriptors[die][index]
        if waiting := at_place[die, ring.base, ring.groups * ring.plane_words * WORD_BYTES]:
            parts[die, index] = TensorPart(waiting.popleft())
    return parts


def tensor_parts(bundle: Bundle) -> Parts:
    listed = [(tensor, ring) for tensor in bundle.report["tensors"] for ring in tensor["rings"]]
    if any("id" not in ring for _, ring in listed):
        return _by_address(bundle)
    rings, parts = {(ring["die"], ring["id"]): (tensor, ring) for tensor, ring in listed}, {}
    for die, image in enumerate(bundle.dies):
        for index, view in enumerate(_descriptors(image)):
            if view.valid and (die, view.ring) in rings:
                tensor, ring = rings[die, view.ring]
                group = ring["first_group"] + (view.base - ring["address"]) // view.plane_words
                parts[die, index] = TensorPart(tensor, group * LANES)
    return parts


def layer_destinations(bundle: Bundle) -> Parts:
    """Those that layers write."""
    parts = tensor_parts(bundle)
    return {key: parts[key] for key in _destinations(bundle) if key in parts}
