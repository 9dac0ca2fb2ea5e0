"""How the values under a layer's weights vary together, so that rounding errors can cancel."""

import numpy as np

from quadring.onnx_import.graph import FloatOperation, Kind
from quadring.quantize import windows
from quadring.quantize.inputs import Floats
from quadring.quantize.requantize import Reals

MOST_TERMS = 288  # a longer sum is cut into blocks, since the cost grows with a block's cube

_WINDOWS_A_FRAME = 256
_FOCUSED_WINDOWS = 0.75  # the share of them that the gradient draws
_LEAST_WINDOWS_A_TERM = 8  # with fewer, chance would pass for correlation
_DOUBT = 0.1  # times terms per window: the share of a term's variance that counts as its own
_LEAST_VARIANCE = 0.25  # in squared steps, so that a term that calibration left idle takes no error


class Covariance:
    """For each block of a layer's terms, their moments in a sample of windows.

    A depthwise layer has a block for each channel. Zeros fill the last block of a dense one.
    """

    def __init__(self, operation: FloatOperation) -> None:
        assert operation.weights is not None
        self._operation = operation
        self._depthwise = operation.kind is Kind.DEPTHWISE
        terms = operation.weights[0].size
        self._blocks = len(operation.weights) if self._depthwise else -(-terms // MOST_TERMS)
        self._length = terms if self._depthwise else -(-terms // self._blocks)
        self._products = np.zeros((self._blocks, self._length, self._length), np.float32)
        self._sums = np.zeros((self._blocks, self._length))
        self._origin: Floats | None = None  # near the mean, which would drown float32's digits
        self._count = 0

    @staticmethod
    def suits(operation: FloatOperation) -> bool:
        if operation.weights is None or operation.selects or operation.weight_scale is not None:
            return False
        terms = operation.weights[0].size
        return terms > 1 and (operation.kind is Kind.CONV or terms <= MOST_TERMS)

    def add(self, image: Floats, gradient: Floats | None = None) -> None:
        """Takes in one frame of the layer's `[height, width, channels]` input.

        With the gradient at its output, windows are drawn more often where that is large.
        """
        size = self._operation.output.size
        pixels = size[0] * size[1]
        picked = np.divmod(_draw(pixels, gradient, np.random.default_rng(self._count)), size[1])
        taps = [tap[picked] for tap in windows.taps(image, self._operation.window, size)]
        terms = self._in_blocks(np.stack(taps, 2, dtype=np.float32).reshape(len(taps[0]), -1))
        if self._origin is None:
            self._origin = terms.mean(axis=1, keepdims=True)
        terms = terms - self._origin
        self._products += terms.swapaxes(1, 2) @ terms
        self._sums += terms.sum(axis=1)
        self._count += terms.shape[1]

    def round(self, steps: Reals, input_scale: Reals) -> Reals:
        """Rounds `[outputs, terms]` weights to int8, so that their errors cancel."""
        if self._count < _LEAST_WINDOWS_A_TERM * self._length:
            return np.rint(steps)
        means = self._sums / self._count
        covariance = self._products / self._count - means[:, :, None] * means[:, None]
        taps = np.prod(self._operation.window.kernel)
        to_steps = self._in_blocks(np.repeat(1 / input_scale, taps)[None])
        covariance *= to_steps * to_steps.swapaxes(1, 2)
        variances = np.einsum("bii->bi", covariance)  # a view
        variances += max(_DOUBT * self._length / self._count, 1e-3) * variances + _LEAST_VARIANCE
        if self._depthwise:
            return _round_in_turn(steps[:, None], covariance)[:, 0]
        rounded = _round_in_turn(self._in_blocks(steps), covariance)
        return rounded.swapaxes(0, 1).reshape(len(steps), -1)[:, : steps.shape[1]]

    def _in_blocks(self, rows: np.ndarray) -> np.ndarray:
        """From `[rows, terms]` to `[blocks, rows, length]`."""
        if missing := self._blocks * self._length - rows.shape[1]:
            rows = np.pad(rows, ((0, 0), (0, missing)))
        return rows.reshape(len(rows), self._blocks, -1).swapaxes(0, 1)


def _draw(pixels: int, gradient: Floats | None, rng: np.random.Generator) -> np.ndarray:
    """One pixel from each equal stretch of the running sum of their chances."""
    chances = np.full(pixels, 1 / pixels)
    if gradient is not None:
        squares = np.einsum("yxc,yxc->yx", gradient, gradient).ravel().astype(np.float64)
        if 0 < squares.sum() < np.inf:
            chances += _FOCUSED_WINDOWS * (squares / squares.sum() - chances)
    count = min(pixels, _WINDOWS_A_FRAME)
    return np.searchsorted(np.cumsum(chances)[:-1], (np.arange(count) + rng.random(count)) / count)


def _round_in_turn(steps: Reals, covariance: Reals) -> Reals:
    """Rounds `[blocks, outputs, terms]` a term at a time, from the one that varies most.

    Each first makes up for the errors so far, by least squares. This is GPTQ's result.
    """
    order = np.argsort(np.einsum("bii->bi", covariance), kind="stable")
    blocks = np.arange(len(order))[:, None]
    factor = np.linalg.cholesky(covariance[blocks[:, None], order[:, :, None], order[:, None]])
    shares = np.ascontiguousarray(factor.swapaxes(1, 2) / np.einsum("bii->bi", factor)[:, :, None])
    exact = steps.swapaxes(1, 2)[blocks, order]
    rounded, errors = np.zeros(exact.shape), np.zeros(exact.shape)
    for term in reversed(range(order.shape[1])):
        owed = (shares[:, term, None, term + 1 :] @ errors[:, term + 1 :])[:, 0]
        rounded[:, term] = np.rint(exact[:, term] + owed).clip(-127, 127)
        errors[:, term] = exact[:, term] - rounded[:, term]
    return np.asarray(rounded[blocks, np.argsort(order)].swapaxes(1, 2))
