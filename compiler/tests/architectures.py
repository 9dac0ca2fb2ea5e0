"""Small YOLOs and MobileNets with random weights, in the nodes that their exporters write."""

import math

import numpy as np
import onnx
from onnx import helper

from quadring.examples import Builder, Network
from quadring.examples.kernel_blocks import ExportStyle, attention, two_stage_top_k

BINS = 16


class Yolo(Builder):
    """Versions 8, 10 and 11, as Ultralytics exports them."""

    def __init__(self, version, side=64, width=16):
        super().__init__(np.random.default_rng(version), (1, 3, side, side), opset=17)
        self.version, self.width = version, width

    def unit(self, x, channels, kernel=1, stride=1, group=1):
        return self.silu(self.conv(x, channels, kernel, strides=[stride] * 2, group=group))

    def down(self, x, channels):
        if self.version == 10 and x.channels > self.width:
            return self.depthwise(self.unit(x, channels), 3, strides=[2, 2])
        return self.unit(x, channels, 3, 2)

    def c2f(self, x, channels, large_kernel=False):
        half = channels // 2
        kept, y = self.split(self.unit(x, channels), half, half)
        if large_kernel:
            inner = self.unit(self.unit(y, channels), channels, 7, group=channels)
        else:
            inner = self.unit(y, half // 2 if self.version == 11 else half, 3)
        return self.unit(
            self.concat(kept, y, self.node("Add", y, self.unit(inner, half))), channels
        )

    def sppf(self, x):
        pooled = [self.unit(x, x.channels // 2)]
        for _ in range(3):
            pooled.append(self.node("MaxPool", pooled[-1], kernel_shape=[5, 5], pads=[2] * 4))
        return self.unit(self.concat(*pooled), x.channels)

    def psa(self, x):
        half = x.channels // 2
        kept, y = self.split(self.unit(x, x.channels), half, half)
        mixed = attention(self, y, 2, half // 4, half // 2, ExportStyle(scaling="product"))
        y = self.node("Add", y, self.conv(mixed, half))
        return self.unit(self.concat(kept, y), x.channels)

    def expectation(self, bins):
        """Four distances from their softmax over bins, along the last axis."""
        by_side = self.node(
            "Transpose", self.node("Reshape", bins, [1, 4, BINS, -1]), perm=[0, 2, 1, 3]
        )
        weights = np.arange(float(BINS)).reshape(1, BINS, 1, 1)
        mean = self.node("Conv", self.node("Softmax", by_side, axis=1), weights)
        return self.node("Reshape", mean, [1, 4, -1])

    def head(self, maps, classes):
        rows = []
        for x in maps:
            hidden = x if self.version == 8 else self.unit(x, x.channels, 3, group=x.channels)
            both = self.concat(self.conv(x, 4 * BINS), self.conv(hidden, classes))
            rows.append(self.node("Reshape", both, [1, both.channels, -1]))
        bins, logits = self.split(self.node("Concat", *rows, axis=2), 4 * BINS, classes)
        distances = self.expectation(bins)
        anchors = np.concatenate(
            [np.indices(x.size)[::-1].reshape(1, 2, -1) + 0.5 for x in maps], 2
        )
        strides = [self.input.size[0] / x.size[0] for x in maps for _ in range(math.prod(x.size))]
        near = self.node("Sub", anchors, self.node("Slice", distances, [0], [2], [1]))
        far = self.node("Add", anchors, self.node("Slice", distances, [2], [4], [1]))
        scores = self.node("Sigmoid", logits)
        if self.version == 10:
            boxes = self.node("Mul", self.concat(near, far), strides)
            boxes, scores = (self.node("Transpose", x, perm=[0, 2, 1]) for x in (boxes, scores))
            return two_stage_top_k(self, boxes, scores, 20, ExportStyle(gathering="tile"))
        centres, sides = (
            self.node("Div", self.node("Add", near, far), 2.0),
            self.node("Sub", far, near),
        )
        return self.concat(self.node("Mul", self.concat(centres, sides), strides), scores)

    def network(self):
        width = self.width
        fine = self.c2f(self.down(self.down(self.down(self.input, width), width), width), 2 * width)
        middle = self.down(fine, 3 * width)
        deep = self.sppf(self.c2f(self.down(middle, 4 * width), 4 * width, self.version == 10))
        deep = deep if self.version == 8 else self.psa(deep)
        middle = self.unit(self.concat(self.upsample(deep, 2), middle), 3 * width)
        fine = self.unit(self.concat(self.upsample(middle, 2), fine), 2 * width)
        return self.finish(self.head((fine, middle, deep), classes=5))


class MobileNet(Builder):
    """Versions 1 to 3, from PyTorch, or from Keras with an NHWC input and unfused BatchNorm."""

    def __init__(self, version, keras, opset=13, side=32):
        shape = (1, side, side, 3) if keras else (1, 3, side, side)
        super().__init__(np.random.default_rng(version), shape, opset)
        self.version, self.keras = version, keras

    def relu6(self, x):
        if self.opset < 11:
            return self.node("Clip", x, min=0.0, max=6.0)
        return self.node("Clip", x, 0.0, 6.0)

    def hard_sigmoid(self, x):
        if self.keras:
            return self.node("Mul", self.relu6(self.node("Add", x, 3.0)), 1 / 6)
        return self.node("HardSigmoid", x, alpha=1 / 6)

    def activation(self, x):
        if self.version < 3:
            return self.relu6(x)
        if self.opset >= 14 and not self.keras:
            return self.node("HardSwish", x)
        return self.node("Mul", x, self.hard_sigmoid(x))

    def layer(self, x, channels, kernel=1, stride=1, group=1):
        options = {"strides": [stride] * 2, "group": group}
        if not self.keras:
            return self.conv(x, channels, kernel, **options)
        if stride > 1:
            pads = [0, 0, *[kernel // 2 - 1] * 2, 0, 0, *[kernel // 2] * 2]
            x = self.node("Pad", x, pads=pads) if self.opset < 11 else self.node("Pad", x, pads)
        mode = "VALID" if stride > 1 else "SAME_UPPER"
        return self.batch_norm(self.conv(x, channels, kernel, auto_pad=mode, **options))

    def block(self, x, channels, stride):
        if self.version == 1:
            x = self.activation(self.layer(x, x.channels, 3, stride, x.channels))
            return self.activation(self.layer(x, channels))
        wide = 3 * x.channels
        y = self.activation(self.layer(x, wide))
        y = self.activation(self.layer(y, wide, 5 if self.version == 3 else 3, stride, wide))
        if self.version == 3:
            squeezed = self.node("Relu", self.conv(self.node("GlobalAveragePool", y), 8))
            y = self.node("Mul", self.hard_sigmoid(self.conv(squeezed, wide)), y)
        y = self.layer(y, channels)
        return self.node("Add", x, y) if x.shape == y.shape else y

    def network(self):
        x = self.node("Transpose", self.input, perm=[0, 3, 1, 2]) if self.keras else self.input
        x = self.activation(self.layer(x, 8, 3, 2))
        for channels, stride in ((24, 2), (24, 1), (40, 2)):
            x = self.block(x, channels, stride)
        pooled = self.node("GlobalAveragePool", x)
        if not self.keras:
            return with_constant_nodes(self.finish(self.dense(pooled, 10)))
        row = self.node("Reshape", pooled, [-1, x.channels])
        logits = self.node("MatMul", row, self.weights(10, x.channels).T)
        return self.finish(self.node("Softmax", self.node("Add", logits, self.rng.normal(size=10))))


def with_constant_nodes(network):
    """Scalars as Constant nodes, and a batch of any size, as PyTorch leaves them."""
    model = onnx.ModelProto.FromString(network.model.SerializeToString())
    for tensor in [each for each in model.graph.initializer if not each.dims]:
        model.graph.node.insert(0, helper.make_node("Constant", [], [tensor.name], value=tensor))
        model.graph.initializer.remove(tensor)
    for value in (*model.graph.input, *model.graph.output):
        value.type.tensor_type.shape.dim[0].dim_param = "batch"
    return Network(model, network.samples)
