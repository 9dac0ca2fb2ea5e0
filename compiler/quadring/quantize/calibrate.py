"""Runs the calibration inputs through the float graph."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
from rich.console import Console
from rich.progress import track

from quadring.errors import QuadringError
from quadring.onnx_import.graph import FeatureMap, FloatGraph, FloatOperation
from quadring.quantize.covariance import Covariance
from quadring.quantize.focus import Focus
from quadring.quantize.gradients import Trace, pull_back
from quadring.quantize.images import Preprocessing
from quadring.quantize.inputs import Floats
from quadring.quantize.interface import HostInterface
from quadring.quantize.samples import Samples
from quadring.quantize.sensitivity import Sensitivity
from quadring.quantize.simulate import read_parts, simulate
from quadring.quantize.statistics import Statistics
from quadring.quantize.taps import TapMeans

ENOUGH_SAMPLES = 16
JUDGING_SAMPLES = 12
GRADIENT_SAMPLES = 20  # or half of a larger set; each costs more than the frame itself

_Item = TypeVar("_Item")


@dataclass
class Calibration:
    """What the calibration inputs showed."""

    statistics: dict[FeatureMap, Statistics]
    tap_means: dict[FeatureMap, TapMeans]  # by the output of the layer that they describe
    covariances: dict[FeatureMap, Covariance]  # the same
    sensitivities: dict[FeatureMap, Sensitivity]
    count: int = 0
    takes_pixels: bool = True  # every value that entered the dies was a preprocessed pixel level
    kept: list[tuple[Floats, list[Floats]]] = field(default_factory=list)  # inputs and outputs
    kept_inputs: list[Floats] = field(default_factory=list)  # as the file takes those frames


def calibrate(
    graph: FloatGraph, samples: Samples, interface: HostInterface, progress: bool, gradients: bool
) -> Calibration:
    """One pass, which keeps only statistics and a few frames spread over the set.

    Covariances and sensitivities need `gradients`.
    """
    made = [operation.output for operation in graph.operations]
    layers = [each for each in graph.operations if isinstance(each, FloatOperation)]
    layers = [each for each in layers if each.weights is not None and not each.norm]
    correlated = filter(Covariance.suits, layers) if gradients else ()
    inner = [each for each in made if each not in graph.outputs] if gradients else []
    calibration = Calibration(
        {each: Statistics(each.channels) for each in (graph.input, *made)},
        {each.output: TapMeans(each) for each in layers},
        {each.output: Covariance(each) for each in correlated},
        {each: Sensitivity(each.channels) for each in inner},
    )
    model_input, focus = interface.input, None
    traced, to_trace = 0, max(GRADIENT_SAMPLES, len(samples) // 2)
    for index, sample in enumerate(tracked(samples, len(samples), "Calibrating", progress)):
        if sample is None:
            continue
        image = model_input.entering_dies(sample)
        whole = gradients and traced * len(samples) <= index * to_trace
        trace = _observe(graph, image, calibration, whole)
        if whole:
            traced += 1
            focus = focus or Focus(graph, interface, trace)
            _observe_gradients(graph, trace, focus, calibration)
        calibration.count += 1
        calibration.takes_pixels &= _are_pixel_levels(image, model_input.preprocessing)
        if len(calibration.kept) * len(samples) <= index * JUDGING_SAMPLES:
            calibration.kept.append((image, [trace.stored[each] for each in graph.outputs]))
            calibration.kept_inputs.append(sample)
    if not calibration.count:
        raise QuadringError(
            f"{samples.path}: holds no calibration images. Give --calibrate a folder with "
            f"{ENOUGH_SAMPLES} or more JPEG, PNG, BMP or WebP files, or a .npy stack."
            f"{samples.why_empty}"
        )
    return calibration


def _observe(graph: FloatGraph, image: Floats, calibration: Calibration, whole: bool) -> Trace:
    """Unless the trace is to be `whole`, it has only the graph's outputs."""
    watchers = {output: each.add for output, each in calibration.tap_means.items()}
    trace, outputs = Trace({}, {}), graph.outputs
    for feature_map, before, values in simulate(graph, image, watchers):
        if not (np.isfinite(before).all() and np.isfinite(values).all()):
            node = next(each.node for each in graph.operations if each.output is feature_map)
            raise QuadringError(
                f"{node} gives NaN or infinite values in {feature_map.name} on a calibration "
                "input. Check --mean and --std."
            )
        calibration.statistics[feature_map].add(before, values)
        if whole or feature_map in outputs:
            trace.before[feature_map], trace.stored[feature_map] = before, values
    return trace


def _observe_gradients(
    graph: FloatGraph, trace: Trace, focus: Focus, calibration: Calibration
) -> None:
    inputs = {x.output: x.inputs for x in graph.operations if isinstance(x, FloatOperation)}
    with np.errstate(all="ignore"):  # a frame whose gradients overflow is left out
        for made, gradient in pull_back(graph, trace, *focus.seeds(trace)):
            if made in calibration.sensitivities:
                calibration.sensitivities[made].add(trace.stored[made], gradient)
            if made in calibration.covariances:
                calibration.covariances[made].add(read_parts(inputs[made], trace.stored), gradient)


def _are_pixel_levels(image: Floats, preprocessing: Preprocessing) -> bool:
    if image.shape[2] != 3 and max(len(preprocessing.mean), len(preprocessing.std)) > 1:
        return False
    levels = image * np.array(preprocessing.std) + np.array(preprocessing.mean)
    return bool(np.abs(levels - np.clip(np.rint(levels), 0, 255)).max() < 1e-3)


def tracked(items: Iterable[_Item], total: int, title: str, progress: bool) -> Iterable[_Item]:
    """The items, with a progress bar if one is wanted and there is a terminal."""
    if not (progress and sys.stderr.isatty()):
        return items
    return track(items, title, total=total, console=Console(stderr=True), transient=True)
