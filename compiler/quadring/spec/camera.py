"""The camera bridge's settings, its constants, and what crosses from the sensor's clock."""

from enum import IntEnum

from quadring.spec.layout import Field, layout
from quadring.spec.machine import ROW_BITS

MAX_SENSOR = (1920, 1080)
STORED_LINES = 4
PAIR_BYTES = 4
CAMERA_LANES = 3
PAD_LEVEL = 114
STEP_FRACTION_BITS = 16
BLEND_BITS = 8
GAIN_FRACTION_BITS = 16

# Full-range BT.601, as JPEG has it.
CHROMA_BITS = 10
RED_FROM_V, GREEN_FROM_U, GREEN_FROM_V, BLUE_FROM_U = 1436, 352, 731, 1815
LUMA_BITS = 8
LUMA_WEIGHTS = (77, 150, 29)


class PixelFormat(IntEnum):
    """Two pixels on the DVP pins: Y0 U Y1 V, or RRRRRGGG GGGBBBBB twice."""

    YUV422 = 0
    RGB565 = 1


class Colour(IntEnum):
    """What a lane of the camera's output is made from."""

    RED = 0
    GREEN = 1
    BLUE = 2
    GREY = 3


class DropCause(IntEnum):
    """Why the bridge dropped a frame."""

    NONE = 0
    NO_BUFFER = 1
    OVERFLOW = 2
    SHORT_LINE = 3
    LONG_LINE = 4
    EARLY_VSYNC = 5
    ABORTED = 6


class DvpEvent(IntEnum):
    """What the sensor did."""

    PAIR = 0
    LINE_END = 1
    FRAME_START = 2


DVP_TOKEN = layout(
    "dvp_token",
    "One event, on its way from the sensor's clock to the die's.",
    Field("data", 8 * PAIR_BYTES, "a pair's bytes, first lowest; a line end's count of spare ones"),
    Field("kind", 2, "see `DvpEvent`"),
    Field("lost", 1, "events before this one were lost to an overflow"),
)

CAMERA_CONTROL = layout(
    "camera_control",
    "The `CAMERA_CONTROL` register.",
    Field("enable", 1, "frames come from the DVP pins, and the tensor port is stalled"),
    Field("format", 1, "see `PixelFormat`"),
    Field("a8", 1, "1 applies each lane's gain and offset; 0 gives RGB888"),
    Field("swap_bytes", 1, "each pixel's two bytes come in the other order, as in UYVY"),
    Field("vsync_low", 1, "VSYNC is active low"),
    Field("href_low", 1, "HREF is active low"),
)

CAMERA_STATUS = layout(
    "camera_status",
    "The `CAMERA_STATUS` register.",
    Field("buffer_free", 1, "a frame that started now would be taken"),
    Field("last_drop", 3, "see `DropCause`"),
)

EXTENT = layout(
    "camera_extent",
    "A size or a position, in pixels.",
    Field("x", ROW_BITS, "across"),
    Field("y", ROW_BITS, "down"),
)

STEP = layout(
    "camera_step",
    "The `CAMERA_STEP` registers.",
    Field("step", ROW_BITS + STEP_FRACTION_BITS, "sensor pixels per output pixel, times 2^16"),
)

LANE = layout(
    "camera_lane",
    "The `CAMERA_LANE` registers.",
    Field("gain", 24, "stored steps per pixel level, times 2^16", signed=True),
    Field("colour", 2, "see `Colour`"),
)

# Each field is the register `CAMERA_<NAME>`.
CAMERA_SETTINGS = layout(
    "camera_settings",
    "The camera registers, which the bridge copies when it takes a frame.",
    Field("control", CAMERA_CONTROL, "turns the camera on, and chooses its formats"),
    Field("sensor", EXTENT, "the sensor's size; the width is even, and at most 1920"),
    Field("canvas", EXTENT, "the size of the model's input"),
    Field("corner", EXTENT, "the image's top left corner on the canvas"),
    Field("window", EXTENT, "the image's size on the canvas"),
    Field("step_x", STEP, "the scaler's step across"),
    Field("step_y", STEP, "the scaler's step down"),
    *(Field(f"lane{n}", LANE, f"lane {n}'s colour and gain") for n in range(CAMERA_LANES)),
    *(
        Field(f"offset{n}", 32, f"lane {n} is (level * gain + this) >> 16, saturated", signed=True)
        for n in range(CAMERA_LANES)
    ),
)

CONSTANTS = {
    "MaxSensorWidth": (MAX_SENSOR[0], "pixels in the longest sensor line"),
    "StoredLines": (STORED_LINES, "sensor lines that the scaler holds"),
    "PadLevel": (PAD_LEVEL, "the grey around a letterboxed image"),
    "StepFractionBits": (STEP_FRACTION_BITS, "fraction bits of the scaler's steps"),
    "BlendBits": (BLEND_BITS, "bits in a bilinear weight"),
    "GainFractionBits": (GAIN_FRACTION_BITS, "fraction bits of a lane's gain and offset"),
    "ChromaBits": (CHROMA_BITS, "fraction bits of the next four"),
    "RedFromV": (RED_FROM_V, "V's part in red"),
    "GreenFromU": (GREEN_FROM_U, "U's part in green, negated"),
    "GreenFromV": (GREEN_FROM_V, "V's part in green, negated"),
    "BlueFromU": (BLUE_FROM_U, "U's part in blue"),
    "LumaBits": (LUMA_BITS, "fraction bits of the next three"),
    **{
        f"GreyFrom{colour.name.title()}": (weight, f"{colour.name.lower()}'s part in grey")
        for colour, weight in zip(Colour, LUMA_WEIGHTS, strict=False)
    },
}
ENUMS = (PixelFormat, Colour, DropCause, DvpEvent)
LAYOUTS = (DVP_TOKEN, CAMERA_CONTROL, CAMERA_STATUS, EXTENT, STEP, LANE, CAMERA_SETTINGS)
