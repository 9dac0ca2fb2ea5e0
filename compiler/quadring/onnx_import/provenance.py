"""Gives every node of the ONNX file one owner: an operation, the host, or nobody if it is cut."""

from collections.abc import Iterable
from dataclasses import dataclass

import onnx

from quadring.onnx_import.graph import FloatGraph
from quadring.onnx_import.source import ROUNDING_OPS, Node, SourceGraph, TensorName, values_read

_HOST = -1


@dataclass(frozen=True)
class Provenance:
    """Positions in the file. Each is in exactly one of these."""

    operations: tuple[tuple[int, ...], ...]  # in the graph's order
    host: tuple[int, ...]
    cut: tuple[int, ...]


def list_tensors(original: onnx.GraphProto, source: SourceGraph) -> tuple[TensorName, ...]:
    """The inputs, the initialisers and every node's outputs."""
    shapes = {each.name: tuple(each.dims) for each in original.initializer}
    owners: dict[str, int | None] = dict.fromkeys((*(v.name for v in original.input), *shapes))
    for at, node in enumerate(original.node):
        owners.update({name: at for name in values_read(node) if owners.get(name) is None})
        owners.update(dict.fromkeys(filter(None, node.output), at))
    shapes |= {name: array.shape for name, array in source.constants.items()} | source.shapes
    return tuple(TensorName(name, shapes.get(name), at) for name, at in owners.items())


def _only_rounds_for(original: onnx.GraphProto, node: Node) -> bool:
    return node.op in ROUNDING_OPS and original.node[node.position].op_type not in ROUNDING_OPS


def trace(
    original: onnx.GraphProto, source: SourceGraph, graph: FloatGraph, on_host: Iterable[Node]
) -> Provenance:
    """A folded node or a view goes to the operation that it feeds, or else to the one before."""
    producer_of = {name: at for at, node in enumerate(original.node) for name in node.output}
    feeders = [
        [producer_of[name] for name in values_read(node) if name in producer_of]
        for node in original.node
    ]
    readers: dict[int, list[int]] = {producer_of[name]: [] for name in source.outputs}
    for at in reversed(range(len(feeders))):
        for feeder in feeders[at] if at in readers else ():
            readers.setdefault(feeder, []).append(at)

    # A QOperator is where its arithmetic is, even if the host rounds the result.
    on_host = list(on_host)
    owners = {node.position: _HOST for node in on_host if not _only_rounds_for(original, node)}
    # A copy made for a node comes before the node's own operation, which has the better claim.
    for index, operation in reversed(list(enumerate(graph.operations))):
        for node in operation.nodes:
            owners.setdefault(node.position, index)
    owners = {node.position: _HOST for node in on_host} | owners

    def owners_of(positions: Iterable[int]) -> list[int]:
        return [owners[at] for at in positions if at in owners]

    live = sorted(readers)
    for at in reversed(live):
        if on_dies := set(owners_of(readers[at])) - {_HOST}:
            owners.setdefault(at, min(on_dies))
    # A view that only the host reads still belongs to the dies, unlike the host's constants.
    for at in sorted(node.position for node in source.nodes):
        owners.setdefault(at, max([0, *owners_of(feeders[at])]))
    for at in reversed(live):
        if found := owners_of(readers[at]):
            owners.setdefault(at, max(found))
    for at in live:
        owners.setdefault(at, max(owners_of(feeders[at]), default=0))

    def owned_by(owner: int) -> tuple[int, ...]:
        return tuple(at for at in live if owners[at] == owner)

    return Provenance(
        tuple(owned_by(index) for index in range(len(graph.operations))),
        owned_by(_HOST),
        tuple(at for at in range(len(feeders)) if at not in readers),
    )
