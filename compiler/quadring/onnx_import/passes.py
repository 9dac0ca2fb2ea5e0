"""The import passes, in order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import onnx

from quadring.dump import Dump, no_dump
from quadring.errors import naming
from quadring.onnx_import.boundary import Refusal, divide_work
from quadring.onnx_import.fold_padding import fold_padding
from quadring.onnx_import.fuse import fuse_pointwise
from quadring.onnx_import.graph import FloatGraph, FloatOperation
from quadring.onnx_import.handover import host_after, host_before
from quadring.onnx_import.host_model import HostModel
from quadring.onnx_import.legalize import legalize
from quadring.onnx_import.listing import list_float_graph, list_source
from quadring.onnx_import.load import load_model
from quadring.onnx_import.macs import count_macs
from quadring.onnx_import.members import Members
from quadring.onnx_import.optimize.pieces import cut_into_pieces
from quadring.onnx_import.provenance import Provenance, list_tensors, trace
from quadring.onnx_import.refusals import Refused, refuse_host_nodes
from quadring.onnx_import.round_input import round_input_on_host
from quadring.onnx_import.sampling import fold_sampling
from quadring.onnx_import.simplify import simplify
from quadring.onnx_import.source import NodeName, Shape, SourceGraph, TensorName, name_nodes
from quadring.onnx_import.split_producers import split_producers
from quadring.onnx_import.verify import verify
from quadring.onnx_import.views import View
from quadring.onnx_import.workload import Workload, share_out

# The files of a dump are numbered, and keep their names.
_SHOWN_WITH_NEXT = ("cut-into-pieces",)


@dataclass(frozen=True)
class Origin:
    """What ties the float graph to the user's file."""

    file: onnx.ModelProto
    views: dict[str, View]  # where the graphs hold each ONNX value, unless a pass removed its map
    graphs: dict[str, FloatGraph]  # what each pass left, in order


@dataclass(frozen=True)
class ImportedModel:
    """The model as `after(graph(before(input)))`."""

    path: Path
    input_name: str
    input_shape: Shape
    output_names: tuple[str, ...]
    before: HostModel | None
    graph: FloatGraph
    after: HostModel | None
    nodes: tuple[NodeName, ...]  # every node in the file
    tensors: tuple[TensorName, ...]  # and every tensor
    provenance: Provenance
    host_reasons: dict[int, str]  # by position, for the nodes that keep others on the host
    warnings: tuple[str, ...]
    origin: Origin | None = None
    workload: Workload | None = None
    input_members: Members = ()


def import_model(
    path: Path | str,
    *,
    input_shape: Sequence[int] | None = None,
    outputs: Sequence[str] | None = None,
    host_ops: bool = True,
    dump: Dump = no_dump,
) -> ImportedModel:
    """Reads an ONNX file. `outputs` cuts it at those tensors; `input_shape` fixes its sizes."""
    with naming(path):
        model = load_model(Path(path))
        source = simplify(model, name_nodes(model.graph), input_shape, outputs)
        return import_source(Path(path), model, source, host_ops, dump)


def import_source(
    path: Path, model: onnx.ModelProto, source: SourceGraph, host_ops: bool, dump: Dump = no_dump
) -> ImportedModel:
    """The passes that follow `simplify`."""
    dump("simplify", partial(list_source, source))
    in_file = {name for node in model.graph.node for name in node.output}
    try:
        placement = divide_work(source, host_ops)
    except Refusal as refusal:
        raise Refused(source, refusal, in_file) from None
    if not host_ops:
        refuse_host_nodes(placement, in_file)
    workload = share_out(count_macs(source), placement)

    graph = placement.graph
    graphs: dict[str, FloatGraph] = {}
    passes: dict[str, Callable[[FloatGraph], FloatGraph]] = {
        "translate": lambda translated: translated,
        "round-input": round_input_on_host,
        "fold-padding": fold_padding,
        "fold-sampling": fold_sampling,
        "cut-into-pieces": partial(cut_into_pieces, finish=partial(_legal_and_fused, source)),
        "legalize": partial(legalize, source=source),
        "fuse-pointwise": fuse_pointwise,
        "split-producers": split_producers,
    }
    for name, step in passes.items():
        graph = graphs[name] = step(graph)
        if name not in _SHOWN_WITH_NEXT:
            dump(name, partial(list_float_graph, graph))
        verify(graph, name, legal="legalize" in graphs)

    shape, on_host = source.shapes[source.input], placement.before | placement.after
    provenance = trace(model.graph, source, graph, on_host)
    return ImportedModel(
        path,
        source.input,
        shape,
        source.outputs,
        host_before(source, placement),
        graph,
        host_after(source, placement),
        name_nodes(model.graph),
        list_tensors(model.graph, source),
        provenance,
        {each.node.position: each.reason for each in on_host.values()},
        workload.warnings + _rounding_warnings(graph),
        Origin(model, placement.views, graphs),
        workload,
        source.members,
    )


def _legal_and_fused(source: SourceGraph, graph: FloatGraph) -> FloatGraph:
    return fuse_pointwise(legalize(graph, source))


def _rounding_warnings(graph: FloatGraph) -> tuple[str, ...]:
    return tuple(
        f"The kernel at {each.node} has its own arithmetic, so the QuantizeLinear nodes inside "
        "it are not applied."
        for each in graph.operations
        if not isinstance(each, FloatOperation)
        if any(node.op == "QuantizeLinear" for node in each.nodes)
    )
