"""Compares a float graph with the file.

Each operation starts from the file's own values of its operands. So no error hides behind a later
layer, and the rounding of a QDQ model never builds up.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from quadring.onnx_import.graph import (
    BROADCAST,
    AnyOperation,
    FeatureMap,
    FloatGraph,
    FloatOperation,
    Kind,
    Parts,
    Result,
)
from quadring.onnx_import.operators.constant_map import WHOLE_NUMBERS
from quadring.onnx_import.source import NORMALIZATIONS, broadcasts_to
from quadring.onnx_import.views import View, follow
from quadring.quantize.file_check.difference import Difference, stray_rows, strays, typical
from quadring.quantize.file_tensors import (
    FileTensors,
    as_real,
    grid_of,
    is_as_stored,
    overwritten,
    read_view,
)
from quadring.quantize.inputs import Floats
from quadring.quantize.simulate import compute, finish, on_grid, read_parts

_ROUNDED_IN_KERNEL = 0.3  # the RMS error of a kernel that skips a QDQ file's roundings
_CURVE_ERROR = 1e-5  # what an engine's Sigmoid or Tanh may miss by, where it is nearly constant
_FLOAT32_ROUNDING = 2.0**-24
_MOST_GROWTH = 100  # values far beyond their terms, as a Pad may add, must not excuse the others
_ELSEWHERE = ""  # the name of a map that stands for values which are checked at another time

Views = Mapping[FeatureMap, list[tuple[str, View]]]


def views_by_last_map(graph: FloatGraph, views: Mapping[str, View]) -> Views:
    """The ONNX values that the graph holds, each under the map that completes it.

    A value that was cut into pieces is under each of them.
    """
    order = {graph.input: -1} | {each.output: at for at, each in enumerate(graph.operations)}
    due: dict[FeatureMap, list[tuple[str, View]]] = {each: [] for each in order}
    for name, view in (*views.items(), *((each.name, _view_of(each)) for each in graph.results)):
        was_moved = not _maps(view).isdisjoint(graph.moved)
        view = replace(view, parts=follow(view.parts, graph.moved))
        if was_moved and is_as_stored(view):
            for piece in _maps(view) & order.keys():
                due[piece].append((name, _only(piece, view)))
        elif _maps(view) <= order.keys():
            due[max(_maps(view), key=order.__getitem__)].append((name, view))
    return due


class GraphCheck:
    """One input's way through the graph."""

    def __init__(
        self,
        graph: FloatGraph,
        due: Views,
        file: FileTensors,
        model_input: Floats,
        precision: float,
    ) -> None:
        self._graph, self._due, self._file = graph, due, file
        self._input, self._precision = model_input, precision
        self._is_quantised = any(each.grid not in (None, WHOLE_NUMBERS) for each in due)
        self._values: dict[FeatureMap, Floats] = {}
        self._sizes: dict[FeatureMap, float] = {}  # typical values, as far as the file vouches
        self._mean_errors: dict[FeatureMap, float] = {}

    def differences(self, entry: np.ndarray) -> Iterator[Difference]:
        """In the order of the graph. `entry` is the ONNX value that enters the dies."""
        graph, values = self._graph, self._values
        image = np.asarray(entry, np.float32).reshape(-1, *graph.input.size).transpose(1, 2, 0)
        values[graph.input], self._sizes[graph.input] = on_grid(graph.input, image), typical(image)
        yield from self._completed_by(None, image)

        uses = graph.count_readers()
        uses.update(each for due in self._due.values() for _, view in due for each in _maps(view))
        for operation in graph.operations:
            output = operation.output
            with np.errstate(all="ignore"):
                before, values[output] = compute(operation, values)
            self._sizes[output] = min(typical(values[output]), np.max(self._terms(operation)))
            if isinstance(operation, FloatOperation) and operation.node.op in NORMALIZATIONS:
                self._mean_errors[output] = self._mean_error(operation)
            yield from self._completed_by(operation, before)
            checked = [each for _, view in self._due[output] for each in _maps(view)]
            for each in (*checked, *(part.map for part in operation.operands)):
                uses[each] -= 1
                if not uses[each]:
                    del values[each]

    def results(self) -> dict[str, Floats]:
        """What the dies hand to the host, once `differences` has ended."""
        return {each.name: read_view(_view_of(each), self._values) for each in self._graph.results}

    def _completed_by(self, operation: AnyOperation | None, before: Floats) -> Iterator[Difference]:
        """Afterwards the maps of these values hold the file's."""
        for name, view in self._due[operation.output if operation else self._graph.input]:
            if name not in self._file:
                continue
            got = _read(view, self._values)
            want = as_real(view, self._file.value(name, self._input))
            if not broadcasts_to(got.shape, want.shape):  # the dies skip an Expand
                yield Difference(name, got, want)
                return
            got = np.broadcast_to(got, want.shape)
            if (wrong := self._strays(operation, before, view, got, want)).any():
                yield Difference(name, got, want, wrong)
            for each in _maps(view) if is_as_stored(view) else ():
                self._values[each] = overwritten(view, want, each, self._values[each])
                self._sizes[each] = typical(self._values[each])

    def _strays(
        self, operation: AnyOperation | None, before: Floats, view: View, got: Floats, want: Floats
    ) -> np.ndarray:
        precision, size, grid = self._precision, typical(want), grid_of(view)
        step = 1.01 * grid.scale if grid else 0.0
        if isinstance(operation, FloatOperation):
            slack = step + precision * min(size, _MOST_GROWTH * np.max(self._terms(operation)))
            slack += self._mean_errors.get(operation.output, 0.0)
            if not (operation.activation.clamp and view.curve.clamp):
                slack += _CURVE_ERROR
            neighbours = partial(self._neighbours, operation, before, view, want.shape)
            return strays(got, want, precision, slack, neighbours)
        if operation and operation.detects:
            return stray_rows(got, want, precision)
        if operation and self._is_quantised and typical(got - want) <= _ROUNDED_IN_KERNEL * size:
            return np.zeros(want.shape, bool)
        return strays(got, want, precision, step + 10 * precision * size + _CURVE_ERROR)

    def _mean_error(self, operation: FloatOperation) -> float:
        """How far the file's engine may be off by now, in a layer of a normalisation.

        It adds up a whole map in float32. The gains magnify that rounding, most for a flat channel.
        """

        def largest(parts: Parts) -> float:
            return float(np.abs(read_parts(parts, self._values)).max())

        if operation.inputs[0].upsample == BROADCAST:  # it takes the mean off
            rounding = max(self._precision, math.prod(operation.output.size) * _FLOAT32_ROUNDING)
            return rounding * largest(operation.inputs)
        error = max(self._mean_errors.get(part.map, 0.0) for part in operation.inputs)
        if operation.other:
            return error * largest(operation.other)
        return error * (1.0 if operation.weights is None else np.abs(operation.weights).max())

    def _terms(self, operation: AnyOperation) -> np.ndarray | float:
        """The typical size of what it sums. Terms that cancel leave the rounding of that size."""

        def size(parts: Parts) -> float:
            return max((self._sizes[part.map] for part in parts), default=0.0)

        if not isinstance(operation, FloatOperation):
            return size(operation.operands)
        terms, residual = size(operation.inputs), size(operation.residual)
        if operation.norm:  # its divisor magnifies the rounding of the mean, most in a flat pixel
            image = read_parts(operation.inputs, self._values)
            terms = float(np.max(np.abs(image) / operation.norm(image)[1], initial=1.0))
        if operation.weights is not None and operation.bias is not None:
            gains = np.linalg.norm(operation.weights.reshape(len(operation.weights), -1), axis=1)
            return terms * gains + np.abs(operation.bias) + residual
        if operation.kind is Kind.SUM:
            terms *= operation.gain * math.prod(operation.window.kernel)
        return terms * (size(operation.other) if operation.other else 1) + residual

    def _neighbours(
        self, operation: FloatOperation, before: Floats, view: View, shape: tuple[int, ...]
    ) -> list[Floats]:
        """The view, had the operation's sums been rounded a little lower or higher."""
        terms = self._terms(operation)
        nudge = self._precision * (np.minimum(np.abs(before), _MOST_GROWTH * terms) + terms)
        views = []
        for sign in (-1, 1):
            with np.errstate(all="ignore"):
                end = finish(operation, (before + sign * nudge).astype(np.float32), self._values)
            views.append(_read(view, self._values | {operation.output: end}))
        return [np.broadcast_to(each, shape) for each in views]


def _maps(view: View) -> set[FeatureMap]:
    return {part.map for part in view.parts if part.map.name != _ELSEWHERE}


def _only(piece: FeatureMap, view: View) -> View:
    """The view with its other maps' elements unknown."""
    unknown = {each: replace(each, name=_ELSEWHERE) for each in _maps(view) - {piece}}
    parts = (replace(part, map=unknown.get(part.map, piece)) for part in view.parts)
    return replace(view, parts=tuple(parts))


def _read(view: View, values: Mapping[FeatureMap, Floats]) -> Floats:
    """What is unknown is NaN, which differs from nothing."""
    unknown = {part.map for part in view.parts} - _maps(view)
    blanks = {x: np.full((*x.size, x.channels), np.nan, np.float32) for x in unknown}
    return read_view(view, {**values, **blanks})


def _view_of(result: Result) -> View:
    if not result.channels_last:
        return View(result.parts, result.shape)
    places = View.of(*result.parts).places()[0].transpose(1, 2, 0)
    return View(result.parts, result.shape, places.reshape(result.shape))
