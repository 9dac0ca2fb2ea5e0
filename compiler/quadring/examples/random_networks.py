"""Random branching networks of everything that the dies run."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from quadring.examples.builder import Builder, Network, Value
from quadring.examples.kernel_blocks import SCALINGS, ExportStyle, attention

_MOST_CHANNELS = 80
_LONGEST_SIDE = 40
_MOST_TOKENS = 300

_Choice = TypeVar("_Choice")


def random_network(
    rng: np.random.Generator, steps: int | None = None, *, attention: bool = False
) -> Network:
    """Odd sizes and ragged channels. `steps` is the number of blocks, by default 4 to 12.

    With `attention`, that is one of the blocks, and a frequent one.
    """
    grower = _Grower(rng, attention)
    for _ in range(steps or grower.between(4, 12)):
        grower.grow()
    return grower.finish()


class _Grower:
    """Each block takes a value and returns a new one, or None if the value does not suit it."""

    def __init__(self, rng: np.random.Generator, attention: bool) -> None:
        self.rng = rng
        self.more_blocks = [self.attention] * 4 if attention else []
        shape = 1, self.pick((1, 3, 3, 3, 4, 5, 19)), self.between(3, 20), self.between(3, 20)
        self.net = Builder(rng, shape)
        self.values = [self.net.input]
        self.unread = {self.net.input.name: self.net.input}

    def between(self, low: int, high: int) -> int:
        return int(self.rng.integers(low, high + 1))

    def pick(self, choices: Sequence[_Choice]) -> _Choice:
        return choices[self.between(0, len(choices) - 1)]

    def grow(self) -> None:
        blocks: list[Callable[[Value], Value | None]] = [
            *[self.convolution] * 3,
            *[self.depthwise, self.pool, self.join, self.concatenate] * 2,
            *(self.activation, self.slice, self.shuffle, self.resize, self.excite, self.pad),
            *self.more_blocks,
        ]
        made = None
        while made is None:
            x = self.values[-1] if self.rng.random() < 0.7 else self.pick(self.values)
            made = self.convolution(x) if len(self.values) == 1 else self.pick(blocks)(x)
        self.unread.pop(x.name, None)
        self.unread[made.name] = made
        self.values.append(made)

    def finish(self) -> Network:
        outputs = list(self.unread.values())
        if self.rng.random() < 0.3:
            x = self.pick(self.values)
            if np.prod(x.size) > 16:
                x = self.net.node(self.pick(("GlobalAveragePool", "GlobalMaxPool")), x)
            outputs.append(self.net.dense(x, self.between(1, 20)))
        return self.net.finish(*outputs)

    def partner(self, x: Value, fits: Callable[[Value], bool]) -> Value:
        """An earlier value that fits, or else a new one shaped like `x`."""
        found = [value for value in self.values if value is not x and fits(value)]
        if not found:
            return self.activation(self.net.conv(x, x.channels, self.pick((1, 3))))
        partner = self.pick(found)
        self.unread.pop(partner.name, None)
        return partner

    def window(self, x: Value, largest: int, dilate: bool) -> tuple[list[int], dict[str, Any]]:
        """Mostly the usual square windows; otherwise any that leaves an output."""
        if self.rng.random() < 0.5:
            side, stride = self.pick((1, 3, 3, 5)), self.pick((1, 1, 2))
            return [side] * 2, {"strides": [stride] * 2, "pads": [side // 2] * 4}
        while True:
            kernel = self.rng.integers(1, largest + 1, 2)
            dilations = self.rng.integers(1, 3 if dilate else 2, 2)
            pads = self.rng.integers(0, kernel, (2, 2))
            if np.all(x.size + pads.sum(axis=0) > (kernel - 1) * dilations):
                attributes = {"strides": self.rng.integers(1, 4, 2), "pads": pads.ravel()}
                attributes |= {"dilations": dilations} if dilate else {}
                return kernel.tolist(), {name: each.tolist() for name, each in attributes.items()}

    def activation(self, x: Value) -> Value:
        net = self.net
        choices: list[Callable[[], Value]] = [
            lambda: net.silu(x),
            lambda: net.node("Relu", x),
            lambda: net.node("Clip", x, self.pick((0.0, -1.0)), 6.0),
            lambda: net.node("LeakyRelu", x, alpha=0.1),
            lambda: net.node(self.pick(("HardSwish", "Tanh", "Sigmoid")), x),
            lambda: net.batch_norm(x),
        ]
        return self.pick(choices)()

    def perhaps_activated(self, x: Value) -> Value:
        return self.activation(x) if self.rng.random() < 0.7 else x

    def convolution(self, x: Value) -> Value:
        kernel, attributes = self.window(x, 7 if x.channels <= 16 else 3, dilate=True)
        groups = 2 if x.channels % 2 == 0 and self.rng.random() < 0.2 else 1
        channels = self.pick((16, 32, self.between(1, 40), self.between(1, 40)))
        channels += -channels % groups
        return self.perhaps_activated(
            self.net.conv(x, channels, kernel, group=groups, **attributes)
        )

    def depthwise(self, x: Value) -> Value:
        kernel, attributes = self.window(x, 7, dilate=True)
        return self.perhaps_activated(self.net.depthwise(x, kernel, **attributes))

    def pool(self, x: Value) -> Value:
        kernel, attributes = self.window(x, 5, dilate=False)
        if self.rng.random() < 0.5:
            return self.net.node("MaxPool", x, kernel_shape=kernel, **attributes)
        attributes["count_include_pad"] = self.between(0, 1)
        return self.net.node("AveragePool", x, kernel_shape=kernel, **attributes)

    def join(self, x: Value) -> Value:
        other = self.partner(x, lambda value: value.shape == x.shape)
        return self.perhaps_activated(self.net.node(self.pick(("Add", "Add", "Mul")), x, other))

    def concatenate(self, x: Value) -> Value | None:
        room = _MOST_CHANNELS - x.channels
        if x.channels > room:
            return None
        other = self.partner(x, lambda value: value.size == x.size and value.channels <= room)
        return self.net.concat(*self.pick(((x, other), (other, x))))

    def slice(self, x: Value) -> Value | None:
        if x.channels < 2:
            return None
        aligned = x.channels > 16 and self.rng.random() < 0.5
        cut = 16 if aligned else self.between(1, x.channels - 1)
        if self.rng.random() < 0.5:
            return self.net.node("Slice", x, [cut], [x.channels], [1])
        first, second = self.net.split(x, cut, x.channels - cut)
        self.values.append(first)
        return second

    def shuffle(self, x: Value) -> Value | None:
        if x.channels % 2:
            return None
        halves = self.net.node("Reshape", x, [1, 2, x.channels // 2, *x.size])
        swapped = self.net.node("Transpose", halves, perm=[0, 2, 1, 3, 4])
        return self.net.node("Reshape", swapped, x.shape)

    def resize(self, x: Value) -> Value | None:
        factor = self.pick((2, 2, 4, 8))
        return self.net.upsample(x, factor) if max(x.size) * factor <= _LONGEST_SIDE else None

    def excite(self, x: Value) -> Value:
        squeezed = self.net.conv(self.net.node("GlobalAveragePool", x), x.channels)
        gate = self.net.node("HardSigmoid", squeezed)
        return self.net.node(self.pick(("Mul", "Mul", "Add")), *self.pick(((x, gate), (gate, x))))

    def attention(self, x: Value) -> Value | None:
        if np.prod(x.size) > _MOST_TOKENS:
            return None
        style = ExportStyle(scaling=self.pick(SCALINGS), tokens_first=self.pick((False, True)))
        key_width, value_width = self.pick((5, 16, 32)), self.pick((7, 16, 16, 24))
        return attention(self.net, x, self.between(1, 3), key_width, value_width, style)

    def pad(self, x: Value) -> Value:
        top, left, bottom, right = self.rng.integers(0, 3, 4).tolist()
        return self.net.node("Pad", x, [0, 0, top, left, 0, 0, bottom, right])
