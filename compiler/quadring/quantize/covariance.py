"""How the values under a layer's weights vary together, so that rounding errors can cancel."""

import numpy as np

from quadring.onnx_import.graph import FloatOperation, Kind
from quadring.quantize import windows
from quadring.quantize.inputs import Floats
from quadring.quantize.requantize import Reals

MOST_TERMS = 256  # the cost grows with the cube of a sum's length

_WINDOWS_A_FRAME = 256
_LEAST_WINDOWS_A_TERM = 8  # with fewer, chance would pass for correlation
_DAMPING = 0.05  # of the mean variance, so that a term which calibration left idle takes no error


class Covariance:
    """For each group of a layer's sums, the moments of the terms in a sample of windows."""

    def __init__(self, operation: FloatOperation) -> None:
        assert operation.weights is not None
        self._operation = operation
        self._groups = len(operation.weights) if operation.kind is Kind.DEPTHWISE else 1
        terms = operation.weights[0].size
        self._products = np.zeros((self._groups, terms, terms))
        self._sums = np.zeros((self._groups, terms))
        self._count = 0

    @staticmethod
    def suits(operation: FloatOperation) -> bool:
        if operation.weights is None or operation.selects or operation.weight_scale is not None:
            return False
        return 1 < operation.weights[0].size <= MOST_TERMS

    def add(self, image: Floats) -> None:
        """Takes in one frame of the layer's `[height, width, channels]` input."""
        size = self._operation.output.size
        pixels = size[0] * size[1]
        rng = np.random.default_rng(self._count)
        picked = np.divmod(rng.choice(pixels, min(pixels, _WINDOWS_A_FRAME), False), size[1])
        taps = [tap[picked] for tap in windows.taps(image, self._operation.window, size)]
        terms = np.stack(taps, 2, dtype=np.float64).reshape(len(taps[0]), self._groups, -1)
        self._products += terms.transpose(1, 2, 0) @ terms.transpose(1, 0, 2)
        self._sums += terms.sum(axis=0)
        self._count += len(terms)

    def round(self, steps: Reals, input_scale: Reals) -> Reals:
        """Rounds `[outputs, terms]` weights to int8, a term at a time.

        The terms still to come make up for each one's error, by least squares (as GPTQ does).
        """
        terms = steps.shape[1]
        if self._count < _LEAST_WINDOWS_A_TERM * terms:
            return np.rint(steps)
        means = self._sums / self._count
        covariance = self._products / self._count - means[:, :, None] * means[:, None]
        scale = np.repeat(input_scale, means.size // len(input_scale)).reshape(means.shape)
        covariance /= scale[:, :, None] * scale[:, None]
        variance = np.trace(covariance, axis1=1, axis2=2) / terms
        covariance += (1 + _DAMPING * variance)[:, None, None] * np.eye(terms)
        spread = np.linalg.cholesky(np.linalg.inv(covariance))

        weights = steps.reshape(self._groups, -1, terms).copy()
        for term in range(terms):
            rounded = np.clip(np.rint(weights[:, :, term]), -127, 127)
            error = (weights[:, :, term] - rounded) / spread[:, term, term, None]
            weights[:, :, term:] -= error[:, :, None] * spread[:, None, term:, term]
            weights[:, :, term] = rounded
        return weights.reshape(steps.shape)
