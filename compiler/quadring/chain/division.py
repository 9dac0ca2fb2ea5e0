"""Divides a file's nodes into steps: parts that the dies run, and what the host runs between."""

from collections.abc import Sequence, Set
from typing import NamedTuple

from quadring.chain.cutting import FileGraph
from quadring.errors import CompilerFault, QuadringError
from quadring.onnx_import.boundary import Refusal, divide_work
from quadring.onnx_import.macs import count_macs, multiplies
from quadring.onnx_import.simplify import simplify
from quadring.onnx_import.source import FLOAT_TYPES, name_nodes
from quadring.onnx_import.workload import share_out


class Step(NamedTuple):
    on_dies: bool
    positions: tuple[int, ...]  # in the file, of the nodes that depend on the input
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]  # what later steps read, and the model's own


class Division:
    """Takes the nodes in order. From each, it gives the dies the longest run that they accept."""

    def __init__(self, file: FileGraph) -> None:
        self.file, self.steps = file, list[Step]()
        self.reasons: dict[int, str] = {}  # by position, for the nodes that the dies refuse
        self._left, self._known = list(file.computing), set(file.inputs)
        on_host: list[int] = []
        while self._left:
            part = self._part()
            if part and on_host:
                self.steps.append(self._step(False, on_host))
                on_host = []
            if part:
                self.steps.append(self._step(True, part))
            else:
                on_host.append(self._left[0])
            for at in part or on_host[-1:]:
                self._left.remove(at)
                self._known.update(file.results(at))
        if on_host:
            self.steps.append(self._step(False, on_host))

    def _step(self, on_dies: bool, positions: Sequence[int]) -> Step:
        file, own = self.file, set(positions)
        made = [name for at in positions for name in file.results(at)]
        read = dict.fromkeys(name for at in positions for name in file.variables(at))
        wanted = {name for at in file.computing if at not in own for name in file.variables(at)}
        outputs = (name for name in made if name in wanted or name in file.outputs)
        inputs = (name for name in read if name not in made)
        return Step(on_dies, tuple(positions), tuple(inputs), tuple(outputs))

    def _part(self) -> list[int]:
        """Empty if the host must run the next node. The dies take maps of one size as one input."""
        file, first = self.file, self._left[0]
        entries = set(file.variables(first))
        kinds = {self._kind(name) for name in entries}
        if len(kinds) != 1 or None in kinds:
            return []
        is_map = len(file.shapes[next(iter(entries))]) == 4
        alike = {name for name in self._known if is_map and self._kind(name) in kinds}
        part = self._accepted(self._following(entries | alike))
        if not part and first not in self.reasons and alike - entries:
            part = self._accepted(self._following(entries))
        return part

    def _kind(self, name: str) -> object:
        shape = self.file.shapes.get(name)
        if not shape or self.file.types.get(name) not in FLOAT_TYPES:
            return None
        return self.file.types[name], len(shape), shape[0], shape[2:]

    def _following(self, entries: Set[str], without: Set[int] = frozenset()) -> list[int]:
        values, positions = set(entries), []
        for at in self._left:
            reads = self.file.variables(at)
            if at not in without and reads and values.issuperset(reads):
                values.update(self.file.results(at))
                positions.append(at)
        return positions

    def _accepted(self, positions: list[int]) -> list[int]:
        """Drops each obstacle with all that follows it, until the dies take the rest."""
        file, obstacles = self.file, set[int]()
        entries = set(self._step(True, positions).inputs)
        while any(multiplies(file.nodes[at]) or file.nodes[at].domain for at in positions):
            step = self._step(True, positions)
            model, in_file, _ = file.cut(step.inputs, step.outputs, for_dies=True)
            try:
                source = simplify(model, name_nodes(model.graph), None, None)
                placement = divide_work(source)
            except CompilerFault:
                raise
            except QuadringError as error:
                obstacle = error.obstacle if isinstance(error, Refusal) else None
                if not obstacle or in_file[obstacle.node.position] not in positions:
                    break
                self.reasons[in_file[obstacle.node.position]] = obstacle.reason
                obstacles.add(in_file[obstacle.node.position])
                positions = self._following(entries, obstacles)
            else:
                return positions if share_out(count_macs(source), placement).macs_on_dies else []
        return []
