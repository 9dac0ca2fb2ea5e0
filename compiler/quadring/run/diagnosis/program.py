"""A bundle's UOPs, how far each queue has got with them, and their names in messages."""

from collections import Counter
from typing import Any

from quadring.bundle import Bundle
from quadring.bundle.rings import Descriptor
from quadring.bundle.tensors import tensor_parts
from quadring.run.model import UopRun
from quadring.spec.kernels import decode_uop
from quadring.spec.registers import LoadTarget
from quadring.spec.uop import Opcode, Queue

Engine = tuple[int, Queue]  # with its die


class Program:
    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle
        self.uops = [list(map(decode_uop, die.entries(LoadTarget.UOP))) for die in bundle.dies]
        self.descriptors = [
            list(map(Descriptor.decode, die.entries(LoadTarget.DESCRIPTOR))) for die in bundle.dies
        ]
        self.issuing: dict[Engine, list[int]] = {
            (die, queue): [at for at in addresses if self.uops[die][at]["opcode"] != Opcode.JOIN]
            for die, image in enumerate(bundle.dies)
            for queue, addresses in image.queues.items()
            if addresses
        }
        """The addresses of the UOPs that reach each engine."""
        self.issued: Counter[Engine] = Counter()
        self.completed: Counter[Engine] = Counter()
        layers = {layer["output"]: layer["name"] for layer in bundle.report["layers"]}
        self._parts = tensor_parts(bundle)
        self._layers = {
            (die, self.descriptors[die][index].ring): layers.get(part.tensor["name"])
            for (die, index), part in self._parts.items()
        }
        self._output_layers = [layers.get(each.name, each.name) for each in bundle.outputs]

    def uop(self, run: UopRun) -> dict[str, Any]:
        return self.uops[run.die][run.address]

    def first_channel(self, die: int, descriptor: int) -> int:
        part = self._parts.get((die, descriptor))
        return part.first_channel if part else 0

    def nth(self, engine: Engine, number: int) -> UopRun:
        """The UOP that an engine gets after `number` others."""
        frame, index = divmod(number, len(self.issuing[engine]))
        return UopRun(engine[0], self.issuing[engine][index], frame)

    def place(self, run: UopRun) -> tuple[Engine, int]:
        """The reverse of `nth`."""
        for engine, addresses in self.issuing.items():
            if engine[0] == run.die and run.address in addresses:
                return engine, run.frame * len(addresses) + addresses.index(run.address)
        raise LookupError(run)

    def has_completed(self, run: UopRun) -> bool:
        engine, number = self.place(run)
        return number < self.completed[engine]

    def layer(self, run: UopRun) -> str:
        """The one whose output the UOP makes or moves."""
        opcode, body = self.uop(run)["opcode"], self.uop(run)["body"]
        if opcode == Opcode.OUTPUT:
            band = self.issuing[run.die, Queue.OUTPUT].index(run.address)
            return f"layer {self._output_layers[self.bundle.result_bands[band][0]]}"
        if opcode in (Opcode.COLLECT, Opcode.GRANT):
            return "the tail" if opcode == Opcode.COLLECT else "no layer"
        ring = self.descriptors[run.die][body.get("destination", body.get("descriptor"))].ring
        name = self._layers.get((run.die, ring))
        return "the input layer" if name is None else f"layer {name}"

    def describe(self, run: UopRun) -> str:
        uop = self.uop(run)
        name = f"die {run.die}, UOP {run.address} ({uop['opcode'].name}"
        if uop["opcode"] == Opcode.EXTERNAL:
            (_, queue), _ = self.place(run)
            words = f"{queue.name.lower()} at external word {uop['body']['address']:,}"
            return f"{name}, a {words}), frame {run.frame}"
        if uop["opcode"] == Opcode.GRANT:
            return f"{name}), frame {run.frame}"
        rows = f"rows {uop['row']}:{uop['row'] + uop['rows']}"
        return f"{self.layer(run)}, {name}, {rows}), frame {run.frame}"
