"""Builds the parts of transformers, for the tests of tokens and of attention."""

import math

import numpy as np
from front_end import check_against_onnxruntime, imported, run_integer

import quadring
from quadring.examples import Builder


class TokenBuilder(Builder):
    def __init__(self, shape=(1, 3, 4, 6), opset=17):
        super().__init__(np.random.default_rng(0), shape, opset)

    def moved(self, x, shape, axes=None):
        x = self.node("Reshape", x, shape)
        return self.node("Transpose", x, perm=axes) if axes else x

    def tokens(self, x=None, channels=12):
        """`[1, pixels, channels]`, from a convolution that leaves the samples' tint out."""
        x = self.conv(self.node("Add", x or self.input, -0.5), channels)
        return self.moved(x, [1, channels, -1], [0, 2, 1])

    def linear(self, x, channels, gain=1.0):
        product = self.node("MatMul", x, gain * self.weights(channels, x.shape[-1]).T)
        return self.node("Add", product, self.rng.normal(0, 0.2, channels))

    def heads(self, x, count, width, gain=1.0):
        """`[batch, heads, tokens, width]`."""
        shape = [*x.shape[:2], count, width]
        return self.moved(self.linear(x, count * width, gain), shape, [0, 2, 1, 3])

    def merged(self, x):
        tokens_first = self.node("Transpose", x, perm=[0, 2, 1, 3])
        return self.moved(tokens_first, [x.shape[0], x.shape[2], -1])

    def attention(self, x, context=None, heads=2, width=8, on_logits=lambda logits: logits):
        q = self.heads(x, heads, width, gain=2)
        k, v = (self.heads(context or x, heads, width) for _ in range(2))
        logits = self.node("MatMul", q, self.node("Transpose", k, perm=[0, 1, 3, 2]))
        weights = self.node("Softmax", on_logits(self.node("Div", logits, math.sqrt(width))))
        return self.linear(self.merged(self.node("MatMul", weights, v)), x.shape[-1])

    def constant(self, *shape):
        return self.rng.normal(0, 0.5, shape)

    def sliced(self, x, start, stop, axis=1):
        return self.node("Slice", x, [start], [stop], [axis])


def on_dies(folder, network, tolerance=0.04, on_machine=False):
    """With no host operator, close to onnxruntime, and counting just the model's own MACs."""
    model = check_against_onnxruntime(folder, network, tolerance, host_ops=False)
    assert (
        sum(layer.macs for layer in model.graph.layers)
        == imported(folder, network, host_ops=False).workload.macs
    )
    if on_machine:
        path, samples = network.write(folder)
        compiled = quadring.compile(path, calibrate=samples, method="minmax", dies=2)
        x = network.samples[:1]
        np.testing.assert_equal(compiled.run(x).frames[0].outputs, run_integer(model, x))
    return model
