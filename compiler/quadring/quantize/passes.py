"""The quantisation passes, in order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from quadring.dump import Dump, no_dump
from quadring.errors import QuadringError, naming, some_of
from quadring.onnx_import import ImportedModel, NodeName, TensorName
from quadring.onnx_import.graph import FloatGraph
from quadring.quantize.calibrate import ENOUGH_SAMPLES, Calibration, calibrate
from quadring.quantize.file_tensors import FileMaps
from quadring.quantize.graph import IntegerGraph, Segment
from quadring.quantize.images import Preprocessing
from quadring.quantize.input_warnings import grid_warnings
from quadring.quantize.inputs import ModelInput
from quadring.quantize.interface import Assembly, Coding, HostInterface
from quadring.quantize.judging import Judge
from quadring.quantize.layers import quantize_layers
from quadring.quantize.listing import list_integer_graph
from quadring.quantize.measure import LayerError, measure_layers
from quadring.quantize.samples import CalibrationSource, Samples
from quadring.quantize.saturation import calibration_saturation_warnings
from quadring.quantize.scales import choose_tensors
from quadring.quantize.siblings import merge_siblings
from quadring.quantize.statistics import RANGE_METHODS
from quadring.quantize.verify import verify

METHODS = ("auto", *RANGE_METHODS)
PREFERRED_METHOD = "guided"  # which `auto` keeps unless another is clearly better
# Their scales differ most between channels, which leaves some weights few steps.
COMPENSATED_METHODS = ("guided", "roomy")
WORRYING_ERROR = 0.3


@dataclass(frozen=True)
class QuantizedModel:
    """Each position in `nodes` is in one layer's `nodes`, in `host_nodes` or in `cut_nodes`."""

    graph: IntegerGraph
    interface: HostInterface
    nodes: tuple[NodeName, ...]
    host_nodes: tuple[int, ...]
    cut_nodes: tuple[int, ...]
    warnings: tuple[str, ...]
    method: str | None  # how ranges were chosen; None without calibration
    output_errors: dict[str, float]  # by method tried, on the calibration inputs that it lasted for
    tensors: tuple[TensorName, ...] = ()
    layer_errors: tuple[LayerError, ...] = ()  # empty without calibration


def quantize_model(
    imported: ImportedModel,
    *,
    calibration: CalibrationSource | None = None,
    preprocessing: Preprocessing = Preprocessing(),  # noqa: B008 (frozen)
    takes_images: bool = True,  # if its shape is that of one
    method: str = "auto",
    layer_errors: bool = True,
    output_errors: bool = True,  # if off, one method is not run against float
    progress: bool = False,
    against_file: bool = False,  # errors are measured against the ONNX file, not the float graph
    dump: Dump = no_dump,
) -> QuantizedModel:
    """`calibration` is a folder of images or a .npy stack. A QDQ model needs none."""
    if method not in METHODS:
        raise QuadringError(f"There is no method {method}. Choose one of {', '.join(METHODS)}.")
    graph, warnings = imported.graph, list(imported.warnings)
    interface = _uncoded_interface(imported, preprocessing)
    methods = [method]
    if method == "auto" and calibration is not None and not _has_every_grid(graph):
        methods = sorted(RANGE_METHODS, key=lambda name: name != PREFERRED_METHOD)

    if graph.input.grid and takes_images:
        warnings += grid_warnings(graph.input.grid, interface.input)

    members = () if imported.before else imported.input_members
    seen = observed = None
    if calibration is not None:
        samples = Samples(calibration, interface.input)
        gradients = any(name in COMPENSATED_METHODS for name in methods)
        seen = calibrate(graph, samples, interface, progress, gradients)
        warnings += _skipped_warnings(samples)
        if against_file:
            _take_outputs_from_file(imported, seen)
        if not _has_every_grid(graph):  # or else the inputs only measure the model's error
            observed = seen
            warnings += _count_warnings(observed)

    with naming(imported.path):
        lowered = {
            name: quantize_layers(
                graph,
                choose_tensors(graph, observed, name, preprocessing, members),
                observed,
                imported.provenance.operations,
                compensate=name in COMPENSATED_METHODS,
            )
            for name in methods
        }
    candidates = {name: integer for name, (integer, _) in lowered.items()}
    best, subject = method, "outputs"
    errors: dict[str, float] = {}
    if seen and (output_errors or len(methods) > 1):
        host_ops = [imported.nodes[position].op for position in imported.provenance.host]
        judge = Judge(graph, interface, host_ops, seen)
        (best, errors), subject = judge.choose(candidates, progress), judge.subject
    integer, rounded = lowered[best]
    measured: tuple[LayerError, ...] = ()
    dump("quantize", partial(list_integer_graph, integer))
    verify(integer)
    if seen and layer_errors:
        maps = [operation.output for operation in graph.operations] if against_file else []
        measured = measure_layers(graph, integer, seen, FileMaps(imported, maps), progress)
    warnings += _accuracy_warnings(subject, errors.get(best, 0.0), rounded, measured)
    integer, interface = _with_merged_siblings(integer, interface)
    codings = tuple(Coding.of(output) for output in integer.outputs)
    interface = replace(interface, input_coding=Coding.of(integer.input), output_codings=codings)
    if seen and graph.input.grid:  # any other range is made to fit the calibration inputs
        warnings += calibration_saturation_warnings(interface, seen.kept_inputs)

    return QuantizedModel(
        integer,
        interface,
        imported.nodes,
        imported.provenance.host,
        imported.provenance.cut,
        tuple(warnings),
        best if observed else None,
        errors,
        imported.tensors,
        measured,
    )


def _with_merged_siblings(
    graph: IntegerGraph, interface: HostInterface
) -> tuple[IntegerGraph, HostInterface]:
    merged, moves = merge_siblings(graph)
    verify(merged)

    def moved(output: int, first: int, channels: int) -> tuple[int, int, int]:
        tensor = graph.outputs[output]
        place = moves.get(tensor, Segment.whole(tensor))
        return merged.outputs.index(place.tensor), place.first + first, channels

    assemblies = tuple(
        replace(each, pieces=tuple(moved(*piece) for piece in each.pieces))
        for each in interface.assemblies
    )
    return merged, replace(interface, assemblies=assemblies)


def _take_outputs_from_file(imported: ImportedModel, calibration: Calibration) -> None:
    maps = imported.graph.outputs
    file = FileMaps(imported, maps)
    for (_, outputs), model_input in zip(calibration.kept, calibration.kept_inputs, strict=True):
        outputs[:] = [file.values(*each, model_input) for each in zip(maps, outputs, strict=True)]


def _has_every_grid(graph: FloatGraph) -> bool:
    return bool(graph.input.grid) and all(each.output.grid for each in graph.operations)


def _uncoded_interface(imported: ImportedModel, preprocessing: Preprocessing) -> HostInterface:
    """The host's side as far as it works on real values, before any scale is chosen."""
    outputs = imported.graph.outputs
    assemblies = tuple(
        Assembly(
            result.name,
            result.shape,
            tuple((outputs.index(part.map), part.first, part.channels) for part in result.parts),
            result.channels_last,
        )
        for result in imported.graph.results
    )
    entry = ModelInput.of(imported, preprocessing)
    return HostInterface(
        entry, Coding((), ()), (), assemblies, imported.after, imported.output_names
    )


def _skipped_warnings(samples: Samples) -> Iterator[str]:
    if samples.skipped:
        yield f"Calibration skipped what is not a readable input: {some_of(samples.skipped)}."


def _count_warnings(calibration: Calibration) -> Iterator[str]:
    if calibration.count < ENOUGH_SAMPLES:
        yield (
            "There are too few calibration inputs to trust the ranges "
            f"({calibration.count}). Use {ENOUGH_SAMPLES} or more."
        )


def _accuracy_warnings(
    subject: str, error: float, rounded_again: Sequence[str], layers: Sequence[LayerError]
) -> Iterator[str]:
    if rounded_again:
        yield (
            f"The integer weights of {some_of(rounded_again)} were rounded again. They are kept "
            "only if symmetric, scaled by output channel, and fed by inputs of one scale."
        )
    if error > WORRYING_ERROR:
        worst = [each.layer for each in sorted(layers, key=lambda each: -each.own)[:3]]
        where = f", most of all in {', '.join(worst)}" if worst else ""
        yield (
            f"Quantisation changes the {subject} by {error:.0%} on the calibration inputs"
            f"{where}. Check --mean, --std and --bgr, and measure the model's accuracy."
        )
