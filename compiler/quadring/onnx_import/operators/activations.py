"""Elementwise functions of one tensor. They only lengthen the view's curve."""

import inspect
import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from quadring.onnx_import.curve import Curve, clamp_curve
from quadring.onnx_import.source import Node
from quadring.onnx_import.translation import Translation, translates
from quadring.onnx_import.views import View

AS_TABLE = "part of a chain, whose table joins the layer before it where possible"


def _sigmoid(x: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-x))


def _erf(x: np.ndarray) -> np.ndarray:
    """Abramowitz and Stegun's formula 7.1.26, within 1.5e-7; numpy has no erf."""
    t = 1 / (1 + 0.3275911 * np.abs(x))
    series = np.zeros_like(t)
    for coefficient in (1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592):
        series = (series + coefficient) * t
    return np.sign(x) * (1 - series * np.exp(-x * x))


def _gelu(x: np.ndarray, approximate: str = "none") -> np.ndarray:
    if approximate == "tanh":
        return x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))
    return x / 2 * (1 + _erf(x / math.sqrt(2)))


def _elu(x: np.ndarray, alpha: float = 1.0) -> np.ndarray:
    return np.where(x < 0, alpha * np.expm1(x), x)


def _celu(x: np.ndarray, alpha: float = 1.0) -> np.ndarray:
    return np.maximum(x, 0) + np.minimum(alpha * np.expm1(x / alpha), 0)


def _selu(x: np.ndarray, alpha: float = 1.67326319, gamma: float = 1.05070102) -> np.ndarray:
    return gamma * _elu(x, alpha)


def _hard_sigmoid(x: np.ndarray, alpha: float = 0.2, beta: float = 0.5) -> np.ndarray:
    return np.clip(alpha * x + beta, 0, 1)


def _leaky_relu(x: np.ndarray, alpha: float = 0.01) -> np.ndarray:
    return np.where(x < 0, alpha * x, x)


def _shrink(x: np.ndarray, bias: float = 0.0, lambd: float = 0.5) -> np.ndarray:
    return np.where(x < -lambd, x + bias, np.where(x > lambd, x - bias, 0))


def _thresholded_relu(x: np.ndarray, alpha: float = 1.0) -> np.ndarray:
    return np.where(x > alpha, x, 0)


def _swish(x: np.ndarray, alpha: float = 1.0) -> np.ndarray:
    return x * _sigmoid(alpha * x)


# A function's keyword arguments are the operator's attributes, with ONNX's defaults.
FUNCTIONS: dict[str, Callable[..., np.ndarray]] = {
    "Abs": lambda x: np.abs(x),
    "Asinh": lambda x: np.arcsinh(x),
    "Atan": lambda x: np.arctan(x),
    "Celu": _celu,
    "Cos": lambda x: np.cos(x),
    "Elu": _elu,
    "Erf": _erf,
    "Exp": lambda x: np.exp(x),
    "Gelu": _gelu,
    "HardSigmoid": _hard_sigmoid,
    "HardSwish": lambda x: x * _hard_sigmoid(x, alpha=1 / 6),
    "LeakyRelu": _leaky_relu,
    "Log": lambda x: np.log(x),
    "Mish": lambda x: x * np.tanh(np.logaddexp(x, 0)),
    "Neg": lambda x: -x,
    "Reciprocal": lambda x: 1 / x,
    "Selu": _selu,
    "Shrink": _shrink,
    "Sigmoid": _sigmoid,
    "Sign": lambda x: np.sign(x),
    "Sin": lambda x: np.sin(x),
    "Softplus": lambda x: np.logaddexp(x, 0),
    "Softsign": lambda x: x / (1 + np.abs(x)),
    "Sqrt": lambda x: np.sqrt(x),
    "Swish": _swish,
    "Tanh": lambda x: np.tanh(x),
    "ThresholdedRelu": _thresholded_relu,
}


def extended(view: View, curve: Curve) -> View:
    """The view of `curve` applied to this one's values."""
    return replace(view, curve=view.rounded_curve.then(curve), grid=None)


def _function(translation: Translation, node: Node) -> View:
    curve = Curve(partial(FUNCTIONS[node.op], **node.attributes))
    return extended(translation.view(node.input(0)), curve)


for _operator, _body in FUNCTIONS.items():
    _attributes = " ".join(list(inspect.signature(_body).parameters)[1:])
    translates(_operator, AS_TABLE, _attributes, elementwise=True)(_function)


@translates("Relu Clip", "a clamp, with constant bounds", "min max", elementwise=True)
def clamp(translation: Translation, node: Node) -> View:
    low = translation.argument(node, 1, "min", 0.0 if node.op == "Relu" else -np.inf)
    high = translation.argument(node, 2, "max", np.inf)
    curve = clamp_curve(np.asarray(low, float).item(), np.asarray(high, float).item())
    return extended(translation.view(node.input(0)), curve)
