"""Layers for the compute engine."""

import math
from collections.abc import Iterable

from constrainedrandom import RandObj

from quadring.quantize.graph import Window
from quadring.spec.machine import groups_of
from quadring.spec.uop import COMPUTE_OPCODES, Opcode
from quadring_dv import ConstrainedSequence, Transactor, VirtualSequence
from quadring_dv.benches._shared.random_layers import Shape

_PAIRS = {
    "kernel": range(1, 6),
    "stride": range(1, 5),
    "dilation": range(1, 4),
    "pad": range(5),
    "size": range(1, 7),
}


class Layers(ConstrainedSequence):
    """Any window that the opcode allows, at sizes that simulate quickly."""

    count = 2
    opcode = Opcode.CONV
    most_taps = 200

    def constrain(self, item: RandObj) -> None:
        domains = dict(_PAIRS)
        if self.opcode == Opcode.PRODUCT:
            domains |= dict.fromkeys(("kernel", "stride", "dilation"), range(1, 2))
        if self.opcode == Opcode.DEPTHWISE_WINDOW:
            domains |= {"kernel": range(1, 8), "stride": range(1, 3), "dilation": range(1, 2)}
        for name, values in domains.items():
            item.add_rand_var(name, domain=values, length=2)
        item.add_rand_var("channels", domain=range(1, 49))
        item.add_constraint(_pads_less_than_kernel, ("pad", "kernel"))
        item.add_constraint(self._is_small, ("kernel", "size", "channels"))

    def _is_small(self, kernel: list[int], size: list[int], channels: int) -> bool:
        return math.prod([*kernel, *size]) * groups_of(channels) <= self.most_taps

    def items(self) -> Iterable[Shape]:
        for layer in self.solutions():
            kernel, stride, dilation, pad, size = ((layer[n][0], layer[n][1]) for n in _PAIRS)
            yield Shape(self.opcode, Window(kernel, stride, dilation, pad), size, layer.channels)


def _pads_less_than_kernel(pad: list[int], kernel: list[int]) -> bool:
    return all(before < taps for before, taps in zip(pad, kernel, strict=True))


class EveryOpcodeAtOnce(VirtualSequence):
    """A sequence for each opcode. The sequencer takes from them in turn, in a random order."""

    layers: Transactor | None = None

    async def body(self) -> None:
        opcodes = self.rng.sample(sorted(COMPUTE_OPCODES), len(COMPUTE_OPCODES))
        await self.together(*(Layers.run(self.layers, opcode=each) for each in opcodes))
