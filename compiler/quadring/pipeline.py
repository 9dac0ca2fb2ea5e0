"""The whole compiler: from an ONNX file to a bundle."""

from dataclasses import replace
from pathlib import Path

from quadring.backend.build import build_bundle
from quadring.backend.early_refusal import check_weights, offering_smaller_input, rehearse
from quadring.backend.model_report import describe_nodes, describe_workload
from quadring.bundle import Bundle
from quadring.errors import CompilerFault, QuadringError
from quadring.onnx_import import ImportedModel, import_model
from quadring.onnx_import.original import Unloadable
from quadring.options import CompileOptions
from quadring.quantize import QuantizedModel, quantize_model
from quadring.quantize.file_check import check_against_file, probe_inputs


def compile_model(path: Path, options: CompileOptions) -> Bundle:
    """The stages, in order. Each verifies what it leaves."""
    imported = import_file(path, options)
    with offering_smaller_input(imported):
        refuse_oversized(imported, options)
        imported = compare_with_file(imported, options)
        quantized = quantize(imported, options)
        bundle = build(quantized, options)
    return with_host_and_report(bundle, imported, quantized)


def import_file(path: Path, options: CompileOptions) -> ImportedModel:
    """From ONNX to the float graph, and the host's share."""
    return import_model(
        path,
        input_shape=options.input_shape,
        outputs=options.outputs,
        host_ops=options.host_ops,
        dump=options.dump,
    )


def refuse_oversized(imported: ImportedModel, options: CompileOptions) -> None:
    """Before calibration, which takes long."""
    check_weights(imported.graph, options.machine)
    if options.calibration is not None:
        rehearse(imported, options.machine, options.level, options.goal)


def compare_with_file(imported: ImportedModel, options: CompileOptions) -> ImportedModel:
    """Stops at a difference. A file that nothing can load gets a warning, and loses its origin."""
    model_inputs = probe_inputs(imported, options.calibration, options.preprocessing)
    try:
        check_against_file(imported, model_inputs)
    except Unloadable as error:
        warning = f"Nothing was compared with the file, because {str(error).splitlines()[0]}"
        return replace(imported, origin=None, warnings=(*imported.warnings, warning))
    except CompilerFault:
        raise
    except QuadringError as error:
        raise QuadringError(f"{imported.path}: {error}") from error
    return imported


def quantize(imported: ImportedModel, options: CompileOptions) -> QuantizedModel:
    """To the integer graph, with its errors."""
    return quantize_model(
        imported,
        calibration=options.calibration,
        preprocessing=options.preprocessing,
        takes_images=options.takes_images,
        method=options.method,
        progress=options.progress,
        against_file=imported.origin is not None,
        dump=options.dump,
    )


def build(quantized: QuantizedModel, options: CompileOptions) -> Bundle:
    """Lowers, partitions, schedules and times the graph, and proves the streams safe."""
    return build_bundle(
        quantized.graph,
        options.machine,
        level=options.level,
        goal=options.goal,
        sequences=options.sequences,
        port=options.port,
        dump=options.dump,
        compare_levels=True,
    )


def with_host_and_report(
    bundle: Bundle, imported: ImportedModel, quantized: QuantizedModel
) -> Bundle:
    nodes = describe_nodes(quantized, bundle.report["layers"], bundle.report["tensors"])
    report = bundle.report | nodes
    report |= describe_workload(imported, report, bundle.machine)
    return replace(bundle, host_files=quantized.interface.to_files(), report=report)
