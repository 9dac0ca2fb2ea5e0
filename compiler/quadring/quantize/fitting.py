"""Where a picture lies on a model's input, its canvas. Pairs are across, then down."""

FITS = ("letterbox", "stretch", "crop")

Pair = tuple[int, int]


def window(picture: Pair, canvas: Pair, fit: str = "letterbox") -> tuple[Pair, Pair]:
    """The corner and the size of the scaled picture. A cropped one overhangs the canvas."""
    if fit == "stretch":
        return (0, 0), canvas
    ratios = canvas[0] / picture[0], canvas[1] / picture[1]
    ratio = max(ratios) if fit == "crop" else min(ratios)
    size = max(1, round(picture[0] * ratio)), max(1, round(picture[1] * ratio))
    return (int((canvas[0] - size[0]) / 2), int((canvas[1] - size[1]) / 2)), size


def crop_box(picture: Pair, canvas: Pair) -> tuple[float, float, float, float]:
    """Left, top, right and bottom of the part that a centre crop keeps, in the picture's pixels."""
    corner, size = window(picture, canvas, "crop")
    left, top = (-corner[n] * picture[n] / size[n] for n in (0, 1))
    right, bottom = ((canvas[n] - corner[n]) * picture[n] / size[n] for n in (0, 1))
    return left, top, right, bottom
