"""Compiles a model, drives one picture through the camera and the dies, and finds its boxes."""

import ast
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from PIL import Image, ImageEnhance, ImageOps

import quadring
from quadring.demo.shapes import Split, scene
from quadring.detections import decode
from quadring.errors import naming
from quadring.evaluate.metrics import to_picture
from quadring.onnx_import.load import load_model
from quadring.quantize.calibrate import ENOUGH_SAMPLES
from quadring.quantize.images import channel_axis, open_image
from quadring.run.inputs import NotForCamera
from quadring.toolchain import checkout_root

_DETECTOR = "shapes_detector.onnx"
_SHOWN_SCENE = 268  # it has every class
_CALIBRATION_SCENES = 32
_LARGEST_VIEW = 1024, 1024


@dataclass(frozen=True)
class Detection:
    """`box` is left, top, right and bottom, in pixels of the upright original."""

    name: str
    label: int
    score: float
    box: tuple[float, ...]


@dataclass(frozen=True)
class Demo:
    title: str
    picture: Image.Image
    model: quadring.CompiledModel
    run: quadring.Run
    detections: list[Detection] | None  # None if the model is no detector, or the frame aborted
    class_names: dict[int, str]


def shapes_detector() -> Path:
    root = checkout_root()
    return (root / "vectors" if root else Path(__file__).parent) / _DETECTOR


def shown_picture() -> Image.Image:
    """One that neither training nor calibration saw."""
    return scene(Split.HELD_OUT, _SHOWN_SCENE).picture


def calibration_scenes() -> list[Image.Image]:
    return [scene(Split.CALIBRATION, n, 192).picture for n in range(_CALIBRATION_SCENES)]


def _views(picture: Image.Image) -> Iterator[Image.Image]:
    """The picture, then crops of it that are mirrored, lighter and darker."""
    whole, rng = picture.copy(), np.random.default_rng(0)
    whole.thumbnail(_LARGEST_VIEW)
    yield whole
    for index in range(1, ENOUGH_SAMPLES):
        left, top, right, bottom = (rng.uniform(0, 0.25, 4) * np.tile(whole.size, 2)).astype(int)
        view = whole.crop((left, top, whole.width - right, whole.height - bottom))
        view = ImageEnhance.Brightness(view).enhance(rng.uniform(0.7, 1.3))
        yield ImageOps.mirror(view) if index % 2 else view


def check_model(path: Path) -> None:
    with naming(path):
        load_model(path)


def class_names(model: Path) -> dict[int, str]:
    """From the file's `names` property, which Ultralytics writes as a Python literal."""
    properties = {each.key: each.value for each in load_model(model).metadata_props}
    with suppress(KeyError, ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        names = ast.literal_eval(properties["names"])
        pairs = names.items() if isinstance(names, dict) else enumerate(names)
        return {int(label): str(name) for label, name in pairs}
    return {}


def run_demo(
    model: Path | None,
    image: Path | None,
    on: Literal["model", "rtl"],
    least_score: float,
    settings: dict[str, Any],
    tell: Callable[[str], None],
) -> Demo:
    """`settings` are arguments of `quadring.compile`. `tell` hears of each step as it starts."""
    picture = open_image(image) if image else shown_picture()
    path = model or shapes_detector()
    tell(f"Compiling {path.name}")
    if settings.get("calibrate") is None:
        settings = settings | {"calibrate": _views(picture) if model else calibration_scenes()}
        if model:
            tell("With no --calibrate, ranges come from crops of this image, and suit only it.")
    compiled = quadring.compile(path, progress=True, **settings)

    where = "the RTL, which Verilator builds on first use" if on == "rtl" else "the machine model"
    tell(f"Running on {where}")
    source, check = image or picture, on == "rtl"
    try:
        run = compiled.run(source, on=on, camera=True, check=check, progress=True)
    except NotForCamera as error:
        tell(f"{error.reason} The image goes in through the tensor port.")
        run = compiled.run(source, on=on, check=check, progress=True)

    names = class_names(path)
    detections = _detections(compiled, run.frames[0], picture, names, least_score)
    return Demo(path.name, picture, compiled, run, detections, names)


def _detections(
    model: quadring.CompiledModel,
    frame: quadring.Frame,
    picture: Image.Image,
    names: dict[int, str],
    least_score: float,
) -> list[Detection] | None:
    shape = model.input_shape
    height, width = shape[2:] if channel_axis(shape) == 1 else shape[1:3]
    table = decode(frame.outputs, (height, width))
    if table is None:
        return None
    table = to_picture(table[table[:, 4] >= least_score], picture.size, (width, height), model.fit)
    return [
        Detection(names.get(round(label), f"class {round(label)}"), round(label), score, (*box,))
        for *box, score, label in table.round(3).tolist()
    ]
