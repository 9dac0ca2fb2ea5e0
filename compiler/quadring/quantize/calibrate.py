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
from quadring.quantize.images import Preprocessing
from quadring.quantize.inputs import Floats, ModelInput
from quadring.quantize.samples import Samples
from quadring.quantize.simulate import simulate
from quadring.quantize.statistics import Statistics

ENOUGH_SAMPLES = 16
JUDGING_SAMPLES = 12

_Item = TypeVar("_Item")


@dataclass
class Calibration:
    """What the calibration inputs showed."""

    statistics: dict[FeatureMap, Statistics]
    covariances: dict[FeatureMap, Covariance]  # by the output of the layer that they describe
    count: int = 0
    takes_pixels: bool = True  # every value that entered the dies was a preprocessed pixel level
    kept: list[tuple[Floats, list[Floats]]] = field(default_factory=list)  # inputs and outputs
    kept_inputs: list[Floats] = field(default_factory=list)  # as the file takes those frames


def calibrate(
    graph: FloatGraph, samples: Samples, model_input: ModelInput, progress: bool, covariances: bool
) -> Calibration:
    """One pass, which keeps only statistics and a few frames spread over the set."""
    maps = [graph.input, *(operation.output for operation in graph.operations)]
    layers = [each for each in graph.operations if isinstance(each, FloatOperation)]
    calibration = Calibration(
        {each: Statistics(each.channels) for each in maps},
        {
            each.output: Covariance(each)
            for each in layers
            if covariances and Covariance.suits(each)
        },
    )
    for index, sample in enumerate(tracked(samples, len(samples), "Calibrating", progress)):
        if sample is None:
            continue
        image = model_input.entering_dies(sample)
        outputs = _observe(graph, image, calibration)
        calibration.count += 1
        calibration.takes_pixels &= _are_pixel_levels(image, model_input.preprocessing)
        if len(calibration.kept) * len(samples) <= index * JUDGING_SAMPLES:
            calibration.kept.append((image, outputs))
            calibration.kept_inputs.append(sample)
    if not calibration.count:
        raise QuadringError(
            f"{samples.path}: holds no calibration images. Give --calibrate a folder with "
            f"{ENOUGH_SAMPLES} or more JPEG, PNG, BMP or WebP files, or a .npy stack."
            f"{samples.why_empty}"
        )
    return calibration


def _observe(graph: FloatGraph, image: Floats, calibration: Calibration) -> list[Floats]:
    outputs = dict.fromkeys(graph.outputs, image)
    watchers = {output: each.add for output, each in calibration.covariances.items()}
    for feature_map, before, values in simulate(graph, image, watchers):
        if not (np.isfinite(before).all() and np.isfinite(values).all()):
            node = next(each.node for each in graph.operations if each.output is feature_map)
            raise QuadringError(
                f"{node} gives NaN or infinite values in {feature_map.name} on a calibration "
                "input. Check --mean and --std."
            )
        calibration.statistics[feature_map].add(before, values)
        if feature_map in outputs:
            outputs[feature_map] = values
    return list(outputs.values())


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
