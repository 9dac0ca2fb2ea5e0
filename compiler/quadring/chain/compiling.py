"""Compiles each part of a divided model as a file of its own, calibrated on the whole file."""

import tempfile
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx

from quadring.backend.fit import TooLargeError
from quadring.chain.contents import Chain, Part
from quadring.chain.cutting import FileGraph
from quadring.chain.division import Division, Step
from quadring.chain.report import describe_chain
from quadring.dump import no_dump
from quadring.errors import QuadringError, naming, reworded
from quadring.onnx_import.boundary import Refusal, divide_work
from quadring.onnx_import.host_model import HostModel, load_host_model
from quadring.onnx_import.load import load_model
from quadring.onnx_import.members import file_feed
from quadring.onnx_import.original import OriginalModel
from quadring.onnx_import.simplify import simplify
from quadring.onnx_import.source import SourceGraph, name_nodes
from quadring.options import CompileOptions
from quadring.pipeline import compile_model
from quadring.quantize.calibrate import ENOUGH_SAMPLES
from quadring.quantize.inputs import ModelInput
from quadring.quantize.samples import Samples


def compile_chain(path: Path, options: CompileOptions) -> Chain | None:
    """None if one part will do, or if no division gives the dies any work."""
    with naming(path):
        model = load_model(path)
        source = simplify(model, name_nodes(model.graph), options.input_shape, options.outputs)
        if _is_one_part(source):
            return None
        division = Division(FileGraph(model, source))
    if not any(step.on_dies for step in division.steps):
        return None

    file, shape = division.file, source.shapes[source.input]
    model_input = ModelInput(source.input, shape, options.preprocessing, None, source.members)
    on_host = {step: _host_model(path, file, step) for step in division.steps if not step.on_dies}
    steps: list[Part | HostModel] = []
    places = []
    for step in division.steps:
        if step.on_dies:
            part, positions = _compile_part(path, file, step, model_input, options)
            places.append(positions)
            options = replace(options, sequences=None, dump=no_dump)
        steps.append(part if step.on_dies else on_host[step])
    chain = Chain(model_input, source.outputs, tuple(steps), {})
    return replace(chain, report=describe_chain(source, division, chain.parts, places))


def _is_one_part(source: SourceGraph) -> bool:
    try:
        divide_work(source)
    except Refusal:
        return False
    return True


def _host_model(path: Path, file: FileGraph, step: Step) -> HostModel:
    if unknown := [name for name in (*step.inputs, *step.outputs) if name not in file.types]:
        raise QuadringError(
            f"{path}: the type of {unknown[0]} is unknown, so the host cannot hand it on. "
            "Cut the graph before it with --outputs."
        )
    model, *_ = file.cut(step.inputs, step.outputs, for_dies=False)
    with naming(path):
        return load_host_model(model)


def _calibration(
    file: FileGraph, inputs: dict[str, str], model_input: ModelInput, options: CompileOptions
) -> list[np.ndarray]:
    """A part's inputs as the file computes them, joined by channels."""
    assert options.calibration is not None
    samples = Samples(options.calibration, model_input)
    made = [name for name in inputs if name not in file.inputs]
    original = OriginalModel(file.model, file.inputs, made) if made else None
    joined = []
    for sample in (each for each in samples if each is not None):
        values = file_feed(model_input.name, sample, model_input.members)
        values |= original.run(values) if original else {}
        joined.append(np.concatenate([values[name] for name in inputs], axis=1))
    if not joined:
        raise QuadringError(f"There is no calibration input in {samples.path}.{samples.why_empty}")
    return joined


def _on_grids(file: FileGraph, inputs: Iterable[str]) -> list[np.ndarray] | None:
    """Joined inputs share a zero point, so theirs cannot be kept. This noise shows their ranges."""
    rng, members = np.random.default_rng(0), []
    for name in inputs:
        if (grid := file.grid_of(name)) is None:
            return None
        codes = rng.integers(-128, 128, (ENOUGH_SAMPLES, *file.shapes[name]))
        codes[0], codes[1] = -128, 127
        members.append(((codes - grid.zero_point) * grid.scale).astype(np.float32))
    return list(np.concatenate(members, axis=2))


def _compile_part(
    path: Path, file: FileGraph, step: Step, model_input: ModelInput, options: CompileOptions
) -> tuple[Part, list[int]]:
    """With the file's position of each of the part's nodes."""
    model, positions, inputs = file.cut(step.inputs, step.outputs, for_dies=True)
    options = replace(options, input_shape=None, outputs=None)
    if list(inputs) != list(file.inputs):
        options = replace(options, takes_images=False)
        if options.calibration is not None:
            options = replace(options, calibration=_calibration(file, inputs, model_input, options))
        elif len(inputs) > 1:
            options = replace(options, calibration=_on_grids(file, inputs), method="minmax")
    with tempfile.TemporaryDirectory() as scratch:
        onnx.save(model, own := Path(scratch, "part.onnx"))
        try:
            return Part.of(compile_model(own, options), inputs), positions
        except QuadringError as error:
            if isinstance(error, TooLargeError):
                error.smaller_input = (
                    None  # it is a shape for the part, which the file may not take
                )
            problem = str(error).removeprefix(f"{own}: ")
            first = file.names[step.positions[0]].name
            where = f"{path}, in the part from node {first} on"
            raise reworded(error, f"{where}: {problem}") from error
