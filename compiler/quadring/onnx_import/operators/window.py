"""The window attributes that convolution and pooling share."""

from dataclasses import dataclass

from quadring.onnx_import.graph import Window
from quadring.onnx_import.limits import window_misfit
from quadring.onnx_import.same_padding import shifts_windows
from quadring.onnx_import.source import Node
from quadring.onnx_import.translation import require

WINDOW_ATTRIBUTES = "auto_pad dilations kernel_shape pads strides"

Pair = tuple[int, int]


@dataclass(frozen=True)
class Axis:
    """A window along one axis of its input."""

    length: int
    kernel: int
    stride: int
    dilation: int
    before: int
    after: int
    outputs: int

    @property
    def overhang(self) -> int:
        """How far the last window reaches beyond the padding, as `ceil_mode` lets it."""
        reach = (self.outputs - 1) * self.stride + (self.kernel - 1) * self.dilation + 1
        return max(0, reach - self.before - self.length - self.after)

    def taps_inside(self) -> list[int]:
        """For each window, the taps that are not padding."""
        offsets = [tap * self.dilation - self.before for tap in range(self.kernel)]
        starts = range(0, self.outputs * self.stride, self.stride)
        return [sum(0 <= start + offset < self.length for offset in offsets) for start in starts]


def read_axes(node: Node, size: Pair, kernel: Pair) -> tuple[Axis, Axis]:
    """The node's window, down and across."""
    strides = node.attributes.get("strides", (1, 1))
    dilations = node.attributes.get("dilations", (1, 1))
    pads = node.attributes.get("pads", (0, 0, 0, 0))
    auto_pad = node.attributes.get("auto_pad", "NOTSET")
    require(auto_pad in ("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"), f"auto_pad is {auto_pad}")
    require(min(*strides, *dilations, *kernel) > 0, "its window is malformed")
    require(min(pads) >= 0, "its padding is negative")
    require(auto_pad == "NOTSET" or not any(pads), "it has both pads and auto_pad")

    def axis(index: int) -> Axis:
        length, stride = size[index], strides[index]
        extent = (kernel[index] - 1) * dilations[index] + 1
        before, after = pads[index], pads[index + 2]
        if auto_pad.startswith("SAME"):
            needed = (length - 1) // stride * stride + extent - length
            shifts = "Pool" in node.op and shifts_windows(auto_pad, needed)
            require(not shifts, "runtimes differ on where its windows start; give it explicit pads")
            total = max(0, needed)
            before = total // 2 if auto_pad == "SAME_UPPER" else total - total // 2
            after = total - before
        slack = length + before + after - extent
        outputs = slack // stride + 1
        # The extra window of `ceil_mode` counts only if it starts inside the input.
        if node.attributes.get("ceil_mode") and slack % stride:
            outputs += outputs * stride < length + before
        require(outputs > 0, "its window is larger than its padded input")
        return Axis(length, kernel[index], stride, dilations[index], before, after, outputs)

    return axis(0), axis(1)


def read_transposed_axes(node: Node, size: Pair, kernel: Pair, spacings: Pair) -> tuple[Axis, Axis]:
    """The plain window that does the same once the input's pixels are set `spacings` apart."""
    strides = node.attributes.get("strides", (1, 1))
    dilations = node.attributes.get("dilations", (1, 1))
    pads = node.attributes.get("pads", (0, 0, 0, 0))
    extra = node.attributes.get("output_padding", (0, 0))
    shape = node.attributes.get("output_shape")
    auto_pad = node.attributes.get("auto_pad", "NOTSET")
    require(auto_pad in ("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"), f"auto_pad is {auto_pad}")
    require(min(*strides, *dilations, *kernel) > 0, "its window is malformed")
    require(auto_pad == "NOTSET" or not any(pads), "it has both pads and auto_pad")

    def axis(index: int) -> Axis:
        length, stride, spacing = size[index], strides[index], spacings[index]
        reach = (kernel[index] - 1) * dilations[index]
        whole = (length - 1) * stride + reach + 1 + extra[index]
        before, cut = pads[index], pads[index] + pads[index + 2]
        if shape or auto_pad.startswith("SAME"):
            cut = whole - (shape[index - 2] if shape else length * stride)
            before = cut // 2 if auto_pad == "SAME_UPPER" else cut - cut // 2
        require(0 <= before <= min(cut, reach), "its padding is negative or wider than its window")
        step = spacing // stride  # an axis of smaller stride skips the surplus zeros
        dilation, pad = dilations[index] * step, (reach - before) * step
        return Axis(length * spacing, kernel[index], step, dilation, pad, 0, whole - cut)

    return axis(0), axis(1)


def make_window(down: Axis, across: Axis) -> Window:
    """Strides and dilations that are never stepped become 1, and so always fit their fields."""
    window = Window(
        (down.kernel, across.kernel),
        (down.stride if down.outputs > 1 else 1, across.stride if across.outputs > 1 else 1),
        (down.dilation if down.kernel > 1 else 1, across.dilation if across.kernel > 1 else 1),
        (down.before, across.before),
    )
    misfit = window_misfit(window)
    require(not misfit, misfit)
    return window
