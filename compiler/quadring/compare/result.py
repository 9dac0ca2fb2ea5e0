"""What a comparison gives, and its page."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from quadring.files import check_replaceable, check_writable, starts_with, write_whole
from quadring.quantize.inputs import AnyPath

FORMAT_VERSION = 1

_TEMPLATE = "page.html"
_PAGE_START = b"<!doctype html>\n<!-- quadring compare -->"
_TITLES = {
    "top1_agreement": "Top-1 agreement",
    "sure_inputs": "Inputs where float is over 50% sure",
    "sure_top1_agreement": "Top-1 agreement on those",
    "mask_overlap": "Mask overlap (IoU)",
    "pixel_agreement": "Pixels of the same class",
    "agreement": "Agreement (mAP50-95 against float's boxes)",
    "float_boxes": "Float's boxes that score over 0.25",
}


class LayerError(NamedTuple):
    """Relative RMS error over all inputs, or None if the file has no such tensor."""

    tensor: str
    die: int
    relative_error: float | None


class WorstInput(NamedTuple):
    """`relative_error` is the mean over the outputs. `thumbnail` is a data URI, or empty."""

    input: str
    relative_error: float
    note: str
    thumbnail: str


@dataclass(frozen=True, kw_only=True, eq=False)
class Comparison:
    """The results of `CompiledModel.compare`. docs/comparing.md defines the figures.

    Attributes:
        float_model: The name of the ONNX file.
        inputs: How many inputs were compared.
        kind: "classifier", "segmentation", "detector" or "other".
        outputs: By name, each output's `cosine` and `relative_error`, and the figures of its kind.
        detections: A detector's `agreement`. It is empty for other models.
        layers: The error of each layer's output, in order.
        worst_inputs: Those with the largest error, worst first.
        warnings: Skipped files, inputs that saturate, and signs that the file is another model.
    """

    float_model: str
    inputs: int
    kind: str
    outputs: Mapping[str, Mapping[str, Any]]
    detections: Mapping[str, Any]
    layers: tuple[LayerError, ...] = field(repr=False)
    worst_inputs: tuple[WorstInput, ...] = field(repr=False)
    warnings: tuple[str, ...]

    @property
    def report(self) -> dict[str, Any]:
        """What `quadring compare --json` prints."""
        return {
            "format_version": FORMAT_VERSION,
            "inputs": self.inputs,
            "kind": self.kind,
            "outputs": {name: dict(figures) for name, figures in self.outputs.items()},
            "detections": dict(self.detections) or None,
            "layers": [layer._asdict() for layer in self.layers],
            "worst_inputs": [
                {"input": each.input, "relative_error": each.relative_error, "note": each.note}
                for each in self.worst_inputs
            ],
            "warnings": list(self.warnings),
        }

    def save(self, page: AnyPath) -> None:
        """Writes an HTML page that needs no other file. It replaces only an earlier such page."""
        check_page(Path(page))
        pages = jinja2.Environment(
            loader=jinja2.FileSystemLoader(Path(__file__).parent),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
        )
        text = pages.get_template(_TEMPLATE).render(comparison=self, decisions=decisions(self))
        write_whole(Path(page), text.encode(errors="backslashreplace"))


def decisions(comparison: Comparison) -> list[tuple[str, str]]:
    """The figures of the model's kind, each as a title and a value."""
    several = len(comparison.outputs) > 1
    groups = {f"{name}: " if several else "": each for name, each in comparison.outputs.items()}
    return [
        (prefix + _TITLES[key], _shown(value))
        for prefix, figures in [*groups.items(), ("", comparison.detections)]
        for key, value in figures.items()
        if key in _TITLES
    ]


def _shown(value: float | None) -> str:
    if value is None:
        return "none"
    return f"{value:,}" if isinstance(value, int) else f"{value:.1f}%"


def is_page(path: Path) -> bool:
    return starts_with(path, (_PAGE_START,))


def check_page(path: Path) -> None:
    check_writable(path.parent)
    check_replaceable(path, is_page)
