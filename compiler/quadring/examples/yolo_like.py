"""A small detector with every block type of YOLO26."""

import numpy as np

from quadring.errors import QuadringError
from quadring.examples.builder import Builder, Network, Value
from quadring.examples.kernel_blocks import ExportStyle, attention, end_to_end_tail

_WIDTH = 16
_STRIDES = (4, 8, 16)


def yolo_like_network(
    seed: int,
    size: tuple[int, int] = (32, 32),
    *,
    classes: int = 5,
    keep: int = 20,
    heads: int = 2,
    key_width: int = 8,
    value_width: int = 16,
    style: ExportStyle = ExportStyle(),  # noqa: B008 (frozen)
) -> Network:
    """Takes `[1, 3, height, width]` and gives `[1, keep, 6]`, from levels of stride 4, 8 and 16.

    Attention runs at stride 8. As in YOLO26, `keep` is cut to the number of anchors.
    """
    if min(size) < 8 or size[0] % 8 or size[1] % 8:
        raise QuadringError(f"The detector's height and width are multiples of 8, not {size}.")
    net = _Blocks(np.random.default_rng(seed), (1, 3, *size), style.opset)
    fine = net.c3k2(net.down(net.down(net.input)), nested=False)
    x = net.sppf(net.c3k2(net.down(fine), nested=True))

    net.next_module()
    kept, x = net.split(net.unit(x, _WIDTH + heads * value_width), _WIDTH, heads * value_width)
    attended = attention(net, x, heads, key_width, value_width, style)
    x = net.node("Add", x, net.conv(attended, x.channels))
    x = net.node("Add", x, net.conv(net.unit(x, _WIDTH), x.channels))
    deep = net.unit(net.concat(kept, x), _WIDTH)

    net.next_module()
    fine = net.merge(net.upsample(deep, 2), fine)
    middle = net.merge(net.down(fine), deep)
    maps = fine, middle, net.down(middle)

    net.next_module()
    levels = [(*net.head(x, classes), stride) for x, stride in zip(maps, _STRIDES, strict=True)]
    anchors = sum(x.size[0] * x.size[1] for x in maps)
    return net.finish(end_to_end_tail(net, levels, min(keep, anchors), style))


class _Blocks(Builder):
    """Each block is a module of its own, named as Ultralytics names them."""

    _modules = 0

    def next_module(self) -> None:
        self.scope = f"/model.{self._modules}/"
        self._modules += 1

    def unit(self, x: Value, channels: int, kernel: int = 1) -> Value:
        return self.silu(self.conv(x, channels, kernel))

    def down(self, x: Value) -> Value:
        self.next_module()
        return self.silu(self.conv(x, _WIDTH, 3, strides=[2, 2]))

    def bottleneck(self, x: Value, hidden: int) -> Value:
        return self.node("Add", x, self.unit(self.unit(x, hidden, 3), x.channels, 3))

    def c3k(self, x: Value) -> Value:
        half = x.channels // 2
        inner = self.bottleneck(self.unit(x, half), half)
        return self.unit(self.concat(inner, self.unit(x, half)), x.channels)

    def c3k2(self, x: Value, nested: bool) -> Value:
        self.next_module()
        kept, branch = self.split(self.unit(x, 2 * _WIDTH), _WIDTH, _WIDTH)
        inner = self.c3k(branch) if nested else self.bottleneck(branch, _WIDTH // 2)
        return self.unit(self.concat(kept, branch, inner), _WIDTH)

    def sppf(self, x: Value) -> Value:
        self.next_module()
        pooled = [self.conv(x, _WIDTH)]
        for _ in range(3):
            pooled.append(self.node("MaxPool", pooled[-1], kernel_shape=[5, 5], pads=[2] * 4))
        return self.node("Add", self.unit(self.concat(*pooled), _WIDTH), x)

    def merge(self, x: Value, skip: Value) -> Value:
        self.next_module()
        return self.unit(self.concat(x, skip), _WIDTH)

    def head(self, x: Value, classes: int) -> tuple[Value, Value]:
        """Box distances of a few cells, and class logits of which most are negative."""
        boxes = self._last(self.unit(x, _WIDTH), 4, bias=2.0)
        hidden = self.unit(self.silu(self.depthwise(x, 3)), _WIDTH)
        return boxes, self._last(hidden, classes, bias=-2.0)

    def _last(self, x: Value, channels: int, bias: float) -> Value:
        weights = self.weights(channels, x.channels, 1, 1) / 2
        return self.node("Conv", x, weights, np.full(channels, bias))
