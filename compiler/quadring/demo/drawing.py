"""Draws detections on their picture."""

from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

from quadring.demo.steps import Detection

_COLOURS = ("#4cc9f0", "#ffd166", "#06d6a0", "#ff8fab", "#c8b6ff", "#ff9f1c", "#b5e48c", "#f8f9fa")
_INK = "#10141c"
_LONGEST_NAME = 24


def _colour(detection: Detection) -> str:
    return _COLOURS[detection.label % len(_COLOURS)]


def draw_detections(picture: Image.Image, detections: Sequence[Detection]) -> Image.Image:
    """The result has the picture's size. Captions lie over boxes, and the best over the rest."""
    drawn = picture.copy()
    pen = ImageDraw.Draw(drawn)
    line = max(1, round(max(drawn.size) / 320))
    font = ImageFont.load_default(max(10, max(drawn.size) // 42))
    for each in reversed(detections):
        (left, right), (top, bottom) = sorted(each.box[::2]), sorted(each.box[1::2])
        pen.rectangle((left, top, right, bottom), outline=_colour(each), width=line)
    for each in reversed(detections):
        left, top = min(each.box[::2]), min(each.box[1::2])
        caption = f"{' '.join(each.name.split())[:_LONGEST_NAME]} {each.score:.2f}"
        width, height = font.getlength(caption) + 4 * line, font.getbbox("Ag")[3] + 2 * line
        x, y = max(0, min(left, drawn.width - width)), top - height if top >= height else top
        pen.rectangle((x, y, x + width, y + height), _colour(each))
        pen.text((x + 2 * line, y + line / 2), caption, _INK, font)
    return drawn
