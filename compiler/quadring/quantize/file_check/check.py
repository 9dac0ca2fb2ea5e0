"""Follows an input through the host, the dies and the host again, beside the file."""

from collections.abc import Iterator, Sequence

from quadring.errors import CompilerFault
from quadring.onnx_import import ImportedModel
from quadring.onnx_import.graph import FloatGraph
from quadring.quantize.file_check.difference import Difference, precision_of
from quadring.quantize.file_check.on_dies import GraphCheck, views_by_last_map
from quadring.quantize.file_check.on_host import HostCheck
from quadring.quantize.file_tensors import FileTensors
from quadring.quantize.inputs import Floats


def check_against_file(imported: ImportedModel, model_inputs: Sequence[Floats]) -> None:
    """Raises `CompilerFault` at the first tensor that differs, on any of the inputs."""
    assert imported.origin
    check = _ModelCheck(imported, imported.graph)
    for model_input in model_inputs:
        if next(check.differences(model_input), None):
            # An earlier graph has more tensors, so it shows where the trouble starts.
            for name, graph in imported.origin.graphs.items():
                earlier = _ModelCheck(imported, graph)
                if difference := next(earlier.differences(model_input), None):
                    raise CompilerFault(earlier.describe(difference, name))


class _ModelCheck:
    def __init__(self, imported: ImportedModel, graph: FloatGraph) -> None:
        assert imported.origin
        self._imported, self._graph = imported, graph
        self._precision = precision_of(imported.origin.file)
        self._before, self._after = (
            HostCheck(each, self._precision) if each else None
            for each in (imported.before, imported.after)
        )
        self._due = views_by_last_map(graph, imported.origin.views)
        names = [name for host in (self._before, self._after) if host for name in host.names]
        names += [name for views in self._due.values() for name, _ in views]
        self._file = FileTensors(imported, names)

    def differences(self, model_input: Floats) -> Iterator[Difference]:
        file, entry = self._file, model_input
        if self._before and self._imported.before:
            feed = {self._imported.input_name: model_input}
            yield from self._before.differences(feed, file, model_input)
            ((name, entry),) = self._imported.before.run(feed).items()
            if name in file:
                entry = file.value(name, model_input)
        dies = GraphCheck(self._graph, self._due, file, model_input, self._precision)
        yield from dies.differences(entry)
        if self._after:
            yield from self._after.differences(dies.results(), file, model_input)

    def describe(self, difference: Difference, after: str) -> str:
        name = difference.tensor
        position = next(each.node for each in self._imported.tensors if each.name == name)
        assert position is not None
        node = self._imported.nodes[position]
        return (
            f"{self._imported.path}: the imported graph differs from the file, as "
            f"{self._file.engine(name)} runs it. The first tensor that differs is {name}, from "
            f"node {node.name} ({node.op}): {difference}.\n"
            f"This is a fault of the compiler, seen after its pass {after}. Please report it. "
            "--outputs can cut the graph before that node."
        )
