"""From an image file to a model's input."""

from __future__ import annotations

import struct
import warnings
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from quadring.errors import QuadringError
from quadring.files import LFS_ADVICE, is_lfs_pointer

if TYPE_CHECKING:  # loading ONNX takes a second, and the camera's benches need none of it
    from quadring.onnx_import.source import Shape

LETTERBOX_GREY = 114
MAX_PIXELS = 1 << 26

_FORMATS = ("JPEG", "PNG", "BMP", "WEBP", "TIFF", "GIF", "PPM")

Pair = tuple[int, int]


@dataclass(frozen=True)
class Preprocessing:
    """An image becomes `(pixel - mean) / std`. Three values are in the model's channel order."""

    mean: tuple[float, ...] = (0.0,)
    std: tuple[float, ...] = (255.0,)
    bgr: bool = False

    def __post_init__(self) -> None:
        for name in ("mean", "std"):
            values = tuple(float(value) for value in getattr(self, name))
            if len(values) not in (1, 3) or not np.isfinite(values).all():
                raise QuadringError(f"--{name} is {values}. Give one finite number, or three.")
            object.__setattr__(self, name, values)
        if min(self.std) <= 0:
            raise QuadringError(f"--std is {self.std}. Give positive numbers.")
        with np.errstate(all="ignore"):
            mean, std = np.array(self.mean, np.float32), np.array(self.std, np.float32)
            black, white = -mean / std, (255 - mean) / std
        if not (np.isfinite([black, white]).all() and (black < white).all()):
            raise QuadringError(
                f"With --mean {self.mean} and --std {self.std}, float32 cannot tell black from "
                "white. Give both in pixel levels, which run from 0 to 255."
            )


def channel_axis(shape: Shape) -> int | None:
    """1 for an NCHW image, 3 for an NHWC one, and None for an input that is no image."""
    if len(shape) != 4:
        return None
    return next((axis for count in (3, 1) for axis in (1, 3) if shape[axis] == count), None)


def read_image(
    source: Path | Image.Image, shape: Shape, preprocessing: Preprocessing
) -> NDArray[np.float32]:
    """The image, letterboxed and normalised, as a model input of this shape."""
    axis = channel_axis(shape)
    if axis is None:
        raise QuadringError(
            f"{_origin(source)}: the model's input {list(shape)} is not a grey or colour image. "
            "Give a .npy file of that shape."
        )
    grey = shape[axis] == 1
    if grey and max(len(set(preprocessing.mean)), len(set(preprocessing.std))) > 1:
        raise QuadringError("The model takes grey images. Give --mean and --std one value each.")
    height, width = shape[2:] if axis == 1 else shape[1:3]
    image = letterbox(open_image(source), width, height)
    pixels = np.asarray(image.convert("L") if grey else image, np.float32).reshape(
        height, width, -1
    )
    if preprocessing.bgr:
        pixels = pixels[:, :, ::-1]
    mean = np.array(preprocessing.mean[: shape[axis]], np.float32)
    real = (pixels - mean) / np.array(preprocessing.std[: shape[axis]], np.float32)
    return np.ascontiguousarray(np.moveaxis(real[None], 3, axis))


class UnreadableInput(QuadringError):
    """The file is at fault, rather than the model or the options."""


def _origin(source: Path | Image.Image) -> str:
    return "The image" if isinstance(source, Image.Image) else str(source)


def _opened(source: Path | Image.Image) -> AbstractContextManager[Image.Image]:
    if isinstance(source, Image.Image):
        return nullcontext(source)
    return Image.open(source, formats=_FORMATS)


def open_image(source: Path | Image.Image) -> Image.Image:
    """The picture upright, in 8-bit RGB. An alpha channel is dropped."""
    path = _origin(source)
    too_large = f"{path}: has more than {MAX_PIXELS:,} pixels. Scale it down."
    try:
        # Pillow warns of odd metadata and of large images, for which the limit here is lower.
        with warnings.catch_warnings(action="ignore"), _opened(source) as file:
            if file.width * file.height > MAX_PIXELS:
                raise UnreadableInput(too_large)
            if not file.width * file.height:
                raise UnreadableInput(f"{path}: has no pixels. Check how it was cropped.")
            file.load()
            return _in_8_bits(_upright(file), path).convert("RGB")
    except Image.DecompressionBombError as error:
        raise UnreadableInput(too_large) from error
    except UnidentifiedImageError as error:
        unknown = "is not a JPEG, PNG, BMP or WebP image. Give one of those, or a .npy."
        problem = LFS_ADVICE if is_lfs_pointer(Path(path)) else unknown
        raise UnreadableInput(f"{path}: {problem}") from error
    except (OSError, ValueError, SyntaxError) as error:
        reason = getattr(error, "strerror", None) or error
        raise UnreadableInput(f"{path}: cannot be read ({reason}). Check the file.") from error


def _in_8_bits(image: Image.Image, path: str) -> Image.Image:
    """`convert` would clip 16-bit grey, and turn floats from 0 to 1 black."""
    if not image.mode.startswith(("I", "F")):
        return image
    levels = np.asarray(image)
    if image.mode == "F" or levels.min() < 0 or levels.max() > 0xFFFF:
        raise UnreadableInput(
            f"{path}: has float, signed or 32-bit pixels, which do not say what white is. "
            "Save it with 8 or 16 bits, or give the model's input as a .npy."
        )
    return Image.fromarray(np.rint(levels / 257).astype(np.uint8))


def _upright(image: Image.Image) -> Image.Image:
    """`exif_transpose` writes every tag anew, which fails on the odd ones that cameras leave."""
    try:
        orientation = image.getexif().get(ExifTags.Base.Orientation)
    except (SyntaxError, struct.error):  # viewers show such a picture as it is stored
        return image
    bare = image.copy()
    bare.info = {key: value for key, value in image.info.items() if key == "transparency"}
    bare.getexif()[ExifTags.Base.Orientation] = orientation
    return ImageOps.exif_transpose(bare)


def letterbox_window(picture: Pair, canvas: Pair) -> tuple[Pair, Pair]:
    """The corner and the size of a picture on its canvas. Pairs are across, then down."""
    ratio = min(canvas[0] / picture[0], canvas[1] / picture[1])
    size = max(1, round(picture[0] * ratio)), max(1, round(picture[1] * ratio))
    return ((canvas[0] - size[0]) // 2, (canvas[1] - size[1]) // 2), size


def letterbox(image: Image.Image, width: int, height: int) -> Image.Image:
    """Scales the image to fit, keeping its proportions, and centres it on grey."""
    corner, size = letterbox_window(image.size, (width, height))
    canvas = Image.new("RGB", (width, height), (LETTERBOX_GREY,) * 3)
    canvas.paste(image.resize(size, Image.Resampling.BILINEAR), corner)
    return canvas
