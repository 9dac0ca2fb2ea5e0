"""Runs a bundle and its ONNX file side by side, one input at a time."""

import base64
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from quadring.bundle import Bundle
from quadring.chain.contents import Chain
from quadring.compare.distance import Distance, distance
from quadring.compare.judges import Judge, judges_for
from quadring.compare.layers import LayerMeters, name_in_file
from quadring.compare.result import Comparison, WorstInput
from quadring.compare.stored import WatchedModel
from quadring.evaluate.float_model import FloatModel
from quadring.quantize.calibrate import tracked
from quadring.quantize.images import as_picture
from quadring.quantize.inputs import Input, ModelInput

WORST_INPUTS = 8
_THUMBNAIL = 160, 160
_UNRELATED_ERROR = 0.5


class _OutputTally:
    def __init__(self) -> None:
        self._inputs = self._not_finite = 0
        self._cosine = self._error = 0.0
        self._paired = False

    def add(self, found: Distance) -> None:
        self._inputs += 1
        self._cosine += found.cosine
        self._error += found.relative_error
        self._not_finite += not found.is_finite
        self._paired |= found.is_paired

    def figures(self) -> dict[str, Any]:
        return {
            "cosine": self._cosine / self._inputs,
            "relative_error": self._error / self._inputs,
            "rows_paired": self._paired,
            "non_finite_inputs": self._not_finite,
        }


def compare_bundle(
    bundle: Bundle | Chain, inputs: Input | Iterable[Input], path: Path, *, progress: bool = False
) -> Comparison:
    machine = WatchedModel(bundle)
    interface = machine.interface
    original = FloatModel(path, interface, map(name_in_file, machine.tensors))
    batch = machine.batch(inputs)
    tallies = {name: _OutputTally() for name in interface.output_names}
    layers = LayerMeters(machine.tensors)
    judges: list[Judge] = []
    worst: list[WorstInput] = []

    given = tracked(batch.given(), len(batch.entries), "Comparing", progress)
    for index, (entry, model_input) in enumerate(zip(batch.entries, given, strict=True)):
        assert isinstance(model_input, np.ndarray)  # there is no camera
        values = original.run(model_input)
        got = machine.run(model_input)
        want = {name: np.asarray(values[name]) for name in got}
        errors = []
        for name, tally in tallies.items():
            original.check_shape(name, got[name], want[name])
            tally.add(found := distance(got[name], want[name]))
            errors.append(found.relative_error)
        layers.add(values)
        if index == 0:
            judges = judges_for(want, interface.input)
        note = "; ".join(filter(None, [judge.add(got, want) for judge in judges]))

        error = float(np.mean(errors))
        if len(worst) < WORST_INPUTS or error > worst[-1].relative_error:
            thumbnail = _thumbnail(model_input, interface.input)
            worst.append(WorstInput(entry.origin, error, note, thumbnail))
            worst = sorted(worst, key=lambda each: -each.relative_error)[:WORST_INPUTS]

    by_output = {judge.output: judge.figures() for judge in judges}
    outputs = {name: each.figures() | by_output.get(name, {}) for name, each in tallies.items()}
    return Comparison(
        float_model=path.name,
        inputs=len(batch.entries),
        kind=judges[0].kind if judges else "other",
        outputs=outputs,
        detections=by_output.get(None, {}),
        layers=tuple(layers.errors()),
        worst_inputs=tuple(worst),
        warnings=(*batch.warnings, *_doubts(original, bundle.report["nodes"], outputs)),
    )


def _doubts(
    original: FloatModel,
    nodes: Sequence[Mapping[str, Any]],
    outputs: Mapping[str, Mapping[str, Any]],
) -> Iterator[str]:
    """Other nodes are no error: a QDQ bundle may well be judged against its float original."""
    if original.operators != [node["op"] for node in nodes]:
        yield (
            f"{original.path} has other nodes than the file that the bundle was compiled from. "
            "The figures mean something only if both are forms of one network."
        )
    for name, figures in outputs.items():
        if count := figures["non_finite_inputs"]:
            yield f"{name} holds NaN or infinite values on {count:,} of the inputs."
    if np.mean([figures["relative_error"] for figures in outputs.values()]) > _UNRELATED_ERROR:
        yield (
            f"The outputs have little in common with float. Check that {original.path} has the "
            "bundle's weights, and calibrate on inputs like these."
        )


def _thumbnail(values: np.ndarray, model_input: ModelInput) -> str:
    if model_input.picture_size is None:
        return ""
    picture, content = as_picture(values, model_input.preprocessing), io.BytesIO()
    picture.thumbnail(_THUMBNAIL)
    picture.save(content, "JPEG", quality=85)
    return f"data:image/jpeg;base64,{base64.b64encode(content.getvalue()).decode()}"
