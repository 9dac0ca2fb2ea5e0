"""The messages that refuse a model, each with a remedy that can work."""

from collections.abc import Collection
from dataclasses import replace

from quadring.errors import QuadringError, some_of
from quadring.onnx_import.boundary import (
    Placement,
    Refusal,
    divide_work,
)
from quadring.onnx_import.source import SourceGraph
from quadring.onnx_import.survey import survey

_MOST_NAMED = 12


class Refused(QuadringError):
    """A `Refusal` with its remedy, and with every other obstacle."""

    def __init__(self, source: SourceGraph, refusal: Refusal, in_file: Collection[str]) -> None:
        self.refusal, self.survey = refusal, survey(source, refusal)
        lines, others = [str(refusal)], len(self.survey.blocking) - bool(refusal.obstacle)
        if others > 0:
            lines.append(f"`quadring inspect` lists that obstacle, and {others} more.")
        reads = source.variables(refusal.obstacle.node) if refusal.obstacle else []
        if cut := _working_cut(source, reads, in_file):
            lines.append(f"Cut the graph with --outputs {','.join(cut)}, or see docs/operators.md.")
        elif len(source.shapes[source.input]) == 4 and not refusal.obstacle:
            lines.append("Give another --input-shape, or see docs/operators.md.")
        else:
            lines.append("See docs/operators.md.")
        if refusal.layers_follow:
            lines.append("With --host-fallback, the host runs it between two parts on the dies.")
        super().__init__("\n".join(lines))


def refuse_host_nodes(placement: Placement, in_file: Collection[str]) -> None:
    nodes = (*placement.before, *placement.after)
    if not nodes:
        return
    listed = some_of([f"{node.name} ({node.proto.op_type})" for node in nodes], _MOST_NAMED)
    remedies = ["Allow host operators"]
    if placement.before:
        remedies.append(f"export the model so that its input is {placement.entry}")
    elif all(result.name in in_file for result in placement.graph.results):
        names = ",".join(result.name for result in placement.graph.results)
        remedies.append(f"cut the graph with --outputs {names}")
    raise QuadringError(
        f"--no-host-ops is set, and these nodes cannot run on the accelerator: {listed}.\n"
        f"{', or '.join(remedies)}."
    )


def _working_cut(source: SourceGraph, names: list[str], in_file: Collection[str]) -> list[str]:
    """The nearest tensors of the file, if the part before them has been seen to divide."""
    cut = []
    for name in names:
        while name in source.producers and name not in in_file:
            name = source.variables(source.producers[name])[0]
        if name in source.producers and name not in cut:
            cut.append(name)
    try:
        divide_work(replace(source, outputs=tuple(cut), nodes=source.leading_to(cut)))
    except Refusal:
        return []
    return cut
