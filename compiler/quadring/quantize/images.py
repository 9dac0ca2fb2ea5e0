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
from PIL.TiffImagePlugin import PREFIXES, TiffImageFile

from quadring.errors import QuadringError
from quadring.files import LFS_ADVICE, is_lfs_pointer, starts_with
from quadring.quantize.fitting import FITS, Pair, crop_box, window

if TYPE_CHECKING:  # loading ONNX takes a second, and the camera's benches need none of it
    from quadring.onnx_import.source import Shape

LETTERBOX_GREY = 114
MAX_PIXELS = 1 << 26

_FORMATS = ("JPEG", "PNG", "BMP", "WEBP", "TIFF", "GIF", "PPM")
_SAVE_AGAIN = "Save it as a PNG of 8 or 16 bits, or give the model's input as a .npy."


@dataclass(frozen=True)
class Preprocessing:
    """An image takes the input's size as `fit` says, and becomes `(pixel - mean) / std`.

    Three values are in the model's channel order.
    """

    mean: tuple[float, ...] = (0.0,)
    std: tuple[float, ...] = (255.0,)
    bgr: bool = False
    fit: str = "letterbox"

    def __post_init__(self) -> None:
        if self.fit not in FITS:
            raise QuadringError(f"There is no --fit {self.fit}. Choose one of {', '.join(FITS)}.")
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
    """The image, fitted and normalised, as a model input of this shape."""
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
    image = fitted(open_image(source), (width, height), preprocessing.fit)
    pixels = np.asarray(image.convert("L") if grey else image, np.float32).reshape(
        height, width, -1
    )
    if preprocessing.bgr:
        pixels = pixels[:, :, ::-1]
    mean = np.array(preprocessing.mean[: shape[axis]], np.float32)
    real = (pixels - mean) / np.array(preprocessing.std[: shape[axis]], np.float32)
    return np.ascontiguousarray(np.moveaxis(real[None], 3, axis))


def as_picture(model_input: np.ndarray, preprocessing: Preprocessing) -> Image.Image:
    """The reverse of `read_image`, but for the fit. What no pixel gives is clipped."""
    real = np.moveaxis(model_input, channel_axis(model_input.shape) or 1, 3)[0]
    colours = real.shape[2]
    levels = real * np.array(preprocessing.std[:colours]) + preprocessing.mean[:colours]
    pixels = np.clip(np.rint(levels), 0, 255).astype(np.uint8).repeat(3 // colours, axis=2)
    return Image.fromarray(pixels[..., ::-1] if preprocessing.bgr else pixels)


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
            levels = _tiff_levels(file, path) if isinstance(file, TiffImageFile) else None
            _load(file)
            return _in_8_bits(_upright(file), levels or _levels(file, path)).convert("RGB")
    except Image.DecompressionBombError as error:
        raise UnreadableInput(too_large) from error
    except UnidentifiedImageError as error:
        unknown = "is not a JPEG, PNG, BMP or WebP image. Give one of those, or a .npy."
        if starts_with(Path(path), tuple(PREFIXES)):
            unknown = f"is a damaged TIFF, or one with float or 32-bit pixels. {_SAVE_AGAIN}"
        problem = LFS_ADVICE if is_lfs_pointer(Path(path)) else unknown
        raise UnreadableInput(f"{path}: {problem}") from error
    except (OSError, ValueError, SyntaxError) as error:
        reason = getattr(error, "strerror", None) or error
        raise UnreadableInput(f"{path}: cannot be read ({reason}). Check the file.") from error


def _load(image: Image.Image) -> None:
    if not isinstance(image, TiffImageFile):
        image.load()
        return
    # Pillow maps a named file straight into the upright size, which shears a picture on its side.
    name, image.filename = image.filename, ""
    try:
        image.load()
    finally:
        image.filename = name


def _unknown_white(path: str) -> UnreadableInput:
    return UnreadableInput(
        f"{path}: has float, signed or 32-bit pixels, which do not say what white is. {_SAVE_AGAIN}"
    )


def _levels(image: Image.Image, path: str) -> tuple[int, int]:
    """The values of black and white, if the picture is grey and deeper than 8 bits."""
    if image.mode == "F":
        raise _unknown_white(path)
    if image.mode == "I" and image.format != "PPM":  # which Pillow scales to 16 bits
        values = np.asarray(image)
        if values.min() < 0 or not 0xFF < values.max() <= 0xFFFF:
            raise _unknown_white(path)
    return 0, 0xFFFF


def _tiff_levels(image: TiffImageFile, path: str) -> tuple[int, int]:
    """As `_levels`, from the tags, of which Pillow heeds only some."""
    tags, names = image.tag_v2, ExifTags.Base
    bits = max(tags.get(names.BitsPerSample, (1,)))
    if bits > 16 or set(tags.get(names.SampleFormat, (1,))) != {1}:
        raise _unknown_white(path)
    in_planes = tags.get(names.PlanarConfiguration) == 2 and len(image.getbands()) > 1
    if bits > 8 and in_planes and not image.use_load_libtiff:  # Pillow takes bytes for pixels
        raise UnreadableInput(f"{path}: has 16-bit colours in separate planes. {_SAVE_AGAIN}")
    largest = (1 << bits) - 1
    return (largest, 0) if tags.get(names.PhotometricInterpretation) == 0 else (0, largest)


def _in_8_bits(image: Image.Image, levels: tuple[int, int]) -> Image.Image:
    """`convert` would clip deep grey."""
    if not image.mode.startswith("I"):
        return image
    black, white = levels
    shares = (np.asarray(image, np.float32) - black) / (white - black)
    return Image.fromarray(np.rint(255 * shares).astype(np.uint8))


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


def fitted(image: Image.Image, canvas: Pair, fit: str) -> Image.Image:
    """The image at the size of a model's input."""
    if fit == "letterbox":
        return letterbox(image, *canvas)
    box = crop_box(image.size, canvas) if fit == "crop" else None
    return image.resize(canvas, Image.Resampling.BILINEAR, box)


def letterbox(image: Image.Image, width: int, height: int) -> Image.Image:
    """Scales the image to fit, keeping its proportions, and centres it on grey."""
    corner, size = window(image.size, (width, height))
    canvas = Image.new("RGB", (width, height), (LETTERBOX_GREY,) * 3)
    canvas.paste(image.resize(size, Image.Resampling.BILINEAR), corner)
    return canvas
