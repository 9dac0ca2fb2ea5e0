"""The tensors of the user's ONNX file, as the float graph's maps hold them."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from quadring.onnx_import import ImportedModel
from quadring.onnx_import.curve import IDENTITY
from quadring.onnx_import.graph import FeatureMap, Grid
from quadring.onnx_import.members import file_feed, file_shapes
from quadring.onnx_import.original import OriginalModel
from quadring.onnx_import.views import View, follow
from quadring.quantize.inputs import Floats
from quadring.quantize.windows import repeat_pixels

MOST_ELEMENTS_AT_ONCE = 1 << 27


class FileTensors:
    """Runs the file for some of its tensors. Those of a very large model take several runs."""

    def __init__(self, imported: ImportedModel, names: Iterable[str]) -> None:
        assert imported.origin
        wanted, shapes = set(names), {each.name: each.shape for each in imported.tensors}
        batches: list[list[str]] = [[]]
        elements = 0
        for name in (name for node in imported.origin.file.graph.node for name in node.output):
            if name in wanted:
                size = math.prod(shapes.get(name) or ())
                if batches[-1] and elements + size > MOST_ELEMENTS_AT_ONCE:
                    batches.append([])
                    elements = 0
                batches[-1].append(name)
                elements += size
        self._input_name, self._members = imported.input_name, imported.input_members
        self._models: dict[str, OriginalModel] = {}
        for batch in filter(None, batches):
            inputs = file_shapes(imported.input_name, imported.input_shape, self._members)
            self._models |= dict.fromkeys(batch, OriginalModel(imported.origin.file, inputs, batch))
        self._input: Floats | None = None
        self._values: dict[str, np.ndarray] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._models

    def engine(self, name: str) -> str:
        return self._models[name].engine

    def value(self, name: str, model_input: Floats) -> np.ndarray:
        if model_input is not self._input or name not in self._values:
            self._values = {}  # so that two runs' tensors are never held together
            feed = file_feed(self._input_name, model_input, self._members)
            self._values = self._models[name].run(feed)
            self._input = model_input
        return self._values[name]


class FileMaps:
    """Replaces simulated values of these maps by the file's, wherever it has them as tensors."""

    def __init__(self, imported: ImportedModel, maps: Iterable[FeatureMap]) -> None:
        self._holders: dict[FeatureMap, tuple[str, View]] = {}
        wanted = set(maps)
        if not (wanted and imported.origin):
            return
        in_file = {each.name for each in imported.tensors} - {
            imported.input_name,
            *dict(imported.input_members),
        }
        for name, view in imported.origin.views.items():
            if name in in_file and is_as_stored(view):
                view = replace(view, parts=follow(view.parts, imported.graph.moved))
                for each in wanted.intersection(part.map for part in view.parts):
                    self._holders.setdefault(each, (name, view))
        self._tensors = FileTensors(imported, (name for name, _ in self._holders.values()))

    def values(self, feature_map: FeatureMap, simulated: Floats, model_input: Floats) -> Floats:
        if feature_map not in self._holders:
            return simulated
        name, view = self._holders[feature_map]
        real = as_real(view, self._tensors.value(name, model_input))
        return overwritten(view, real, feature_map, simulated)


def is_as_stored(view: View) -> bool:
    """Its elements are those of its maps, with no curve or rounding still to come."""
    return view.curve is IDENTITY and not view.grid


def grid_of(view: View) -> Grid | None:
    """The coarsest grid on which the view's values lie."""
    grids = [part.map.grid for part in view.parts if part.map.grid and view.curve is IDENTITY]
    return view.grid or max(grids, key=lambda grid: grid.scale, default=None)


def as_real(view: View, tensor: np.ndarray) -> Floats:
    """A tensor of the file that holds quantised codes stands for their real values."""
    real = np.asarray(tensor, np.float32)
    if tensor.dtype in (np.int8, np.uint8) and (grid := grid_of(view)):
        zero_point = grid.zero_point + (128 if tensor.dtype == np.uint8 else 0)
        return (real - zero_point) * np.float32(grid.scale)
    return real


def read_view(view: View, maps: Mapping[FeatureMap, Floats]) -> Floats:
    """The ONNX value, from the maps' `[height, width, channels]` arrays."""
    planes = [repeat_pixels(maps[part.map][:, :, part.span], part.upsample) for part in view.parts]
    block = np.concatenate([each.transpose(2, 0, 1) for each in planes])
    laid_out = block.reshape(view.shape) if view.order is None else block.ravel()[view.order]
    return view.rounded_curve(laid_out)


def overwritten(view: View, real: Floats, feature_map: FeatureMap, values: Floats) -> Floats:
    """The reverse of `read_view`, for one map. What the view leaves out keeps its `values`."""
    if real.shape != view.shape:
        return values
    if view.order is None:
        block = real.reshape(view.channels, *view.size)
    else:
        block = np.full((view.channels, *view.size), np.nan, np.float32)
        block.ravel()[view.order] = real
    values, first = np.array(values, np.float32), 0
    for part in view.parts:
        if part.map is feature_map and not part.upsample:
            planes = block[first : first + part.channels].transpose(1, 2, 0)
            np.copyto(values[:, :, part.span], planes, where=~np.isnan(planes))
        first += part.channels
    return values
