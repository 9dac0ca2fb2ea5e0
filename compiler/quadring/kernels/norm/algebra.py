"""Works out what nodes compute from one tensor, as polynomials in it and in its statistics."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from quadring.onnx_import.graph import Norm
from quadring.onnx_import.operators.layer_norm import Normalization
from quadring.onnx_import.source import FLOAT_TYPES, Node, SourceGraph, broadcasts_to
from quadring.onnx_import.translation import require

REDUCTIONS = ("ReduceMean", "ReduceSum", "ReduceSumSquare", "ReduceL2", "GlobalAveragePool")
_RESHAPING = ("Reshape", "Squeeze", "Unsqueeze", "Expand")
OPERATORS = (
    *("Add", "Sub", "Mul", "Div", "Pow", "Neg", "Abs", "Sqrt", "Reciprocal", "Max", "Clip", "Relu"),
    *("Identity", "Cast", *_RESHAPING, *REDUCTIONS),
)
_OTHER = "it is not a step of a normalisation"


class _Powers(NamedTuple):
    """One term. `root` is the divisor of the normalisation."""

    x: int = 0
    mean: int = 0
    mean_square: int = 0
    root: int = 0


_Polynomial = dict[_Powers, np.ndarray]  # each coefficient broadcasts to the tensor
_ONE, _X, _ROOT = _Powers(), _Powers(x=1), _Powers(root=1)
_MEANS = _ONE, _Powers(mean=1), _Powers(mean_square=1)  # of the powers of x


def _sum(*terms: tuple[_Powers, np.ndarray]) -> _Polynomial:
    total: _Polynomial = {}
    for powers, factor in terms:
        total[powers] = total.get(powers, 0) + factor
    return {powers: factor for powers, factor in total.items() if np.any(factor)}


def _times(left: _Polynomial, right: _Polynomial) -> _Polynomial:
    return _sum(
        *(
            (_Powers(*map(sum, zip(one, other, strict=True))), a * b)
            for one, a in left.items()
            for other, b in right.items()
        )
    )


def _number(value: float) -> _Polynomial:
    return _sum((_ONE, np.array(value, np.float64)))


def _inverse(value: _Polynomial) -> _Polynomial:
    require(len(value) == 1, _OTHER)
    ((powers, factor),) = value.items()
    require(powers == _Powers(root=powers.root) and np.all(factor), _OTHER)
    return {_Powers(root=-powers.root): 1 / factor}


def _scalar(value: _Polynomial, powers: _Powers = _ONE) -> float:
    factor = value.get(powers, np.zeros(()))
    require(np.all(factor == factor.flat[0]), _OTHER)
    return float(factor.flat[0])


def _cancel(one: np.ndarray | float, other: np.ndarray | float) -> bool:
    return bool(np.allclose(one, np.negative(other), rtol=1e-6, atol=0))


class Algebra:
    """Follows nodes from the value `x`. It raises `Unsupported` at one that it cannot follow."""

    def __init__(self, source: SourceGraph, x: str) -> None:
        self._source, self._x, self._shape = source, x, source.shapes[x]
        self._values: dict[str, _Polynomial] = {x: {_X: np.ones(())}}
        self._magnitudes: set[str] = set()  # known but for their signs, so only fit to be squared
        self._axes: tuple[int, ...] | None = None
        self._norm: Norm | None = None

    def knows(self, name: str) -> bool:
        return name in self._values

    def follow(self, node: Node) -> None:
        require(node.op in OPERATORS and node.output in self._source.shapes, _OTHER)
        variables = self._source.variables(node)
        squares = node.op in ("Pow", "ReduceL2", "ReduceSumSquare") or (
            node.op == "Mul" and node.input(0) == node.input(1)
        )
        require(squares or self._magnitudes.isdisjoint(variables), _OTHER)
        value = self._reduced(node) if node.op in REDUCTIONS else self._elementwise(node)
        self._values[node.output] = value

    def normalization(self, name: str) -> Normalization | None:
        """What the value is, if it is `x` normalised."""
        value = dict(self._values.get(name, {}))
        whole = self._source.shapes[name] == self._shape and name not in self._magnitudes
        gain, bias = value.pop(_Powers(x=1, root=-1), None), value.pop(_ONE, np.zeros(()))
        if not whole or gain is None or self._norm is None or self._axes is None:
            return None
        if self._norm.centres and not _cancel(gain, value.pop(_Powers(mean=1, root=-1), 0)):
            return None
        return None if value else Normalization(self._x, self._axes, self._norm, gain, bias)

    def _operand(self, name: str) -> _Polynomial:
        if name not in self._source.constants:
            return self._values[name]
        constant = self._source.constants[name].astype(np.float64)
        require(broadcasts_to(constant.shape, self._shape) and np.isfinite(constant).all(), _OTHER)
        return _sum((_ONE, constant))

    def _is_in_line(self, name: str) -> bool:
        """Each of its elements broadcasts to those of `x` that it was made from."""
        shape = self._source.shapes[name]
        kept = tuple(1 if at in (self._axes or ()) else n for at, n in enumerate(self._shape))
        return shape == self._shape or (1,) * (len(kept) - len(shape)) + shape == kept

    def _elementwise(self, node: Node) -> _Polynomial:
        op, variables = node.op, self._source.variables(node)
        first = self._operand(node.input(0))
        shapes = {self._source.shapes[name] for name in (*variables, node.output)}
        if op in _RESHAPING:
            # A statistic may lose its axes of length 1, and get them back.
            is_statistic = self._shape not in shapes and op != "Expand"
            moves = len(shapes) > 1 and not (op == "Expand" and self._is_in_line(node.input(0)))
            require(not moves or (is_statistic and self._are_scalars(first)), _OTHER)
            require(op != "Expand" or self._is_in_line(node.output), _OTHER)
            return first
        if not all(map(self._is_in_line, (*variables, node.output))):
            constants = (self._operand(x) for x in node.reads if x not in variables)
            require(len(shapes) == 1 and all(map(self._are_scalars, constants)), _OTHER)
        if op == "Abs":
            self._magnitudes.add(node.output)
        if op in ("Identity", "Cast", "Abs"):
            require(self._source.types.get(node.output) in FLOAT_TYPES, _OTHER)
            return first
        if op in ("Max", "Clip", "Relu"):
            return self._at_least(node)
        if op in ("Pow", "Sqrt", "Reciprocal"):
            fixed = {"Sqrt": 0.5, "Reciprocal": -1}.get(op)
            require(variables == [node.input(0)], _OTHER)
            power = fixed or _scalar(self._operand(node.input(1)))
            require(power == 2 or node.input(0) not in self._magnitudes, _OTHER)
            return self._raised(first, power)
        if op == "Neg":
            return _times(first, _number(-1))
        second = self._operand(node.input(1))
        if op in ("Mul", "Div"):
            return _times(first, second if op == "Mul" else _inverse(second))
        total = _sum(*first.items(), *_times(second, _number(1 if op == "Add" else -1)).items())
        if set(total) == {_ROOT, _ONE}:
            return self._guarded({_ROOT: total[_ROOT]}, offset=_scalar(total))
        return total

    @staticmethod
    def _are_scalars(value: _Polynomial) -> bool:
        return all(np.ptp(factor) == 0 for factor in value.values())

    def _raised(self, value: _Polynomial, power: float) -> _Polynomial:
        require(power in (2, 1, 0.5, -0.5, -1), _OTHER)
        if power == 2:
            return _times(value, value)
        if abs(power) == 0.5 and set(value) == {_Powers(root=2)}:
            require(_scalar(value, _Powers(root=2)) > 0, _OTHER)
            value = {_ROOT: np.sqrt(value[_Powers(root=2)])}
        elif abs(power) == 0.5:
            require(self._norm is None, _OTHER)
            size, self._norm = self._spread(value)
            value = {_ROOT: np.sqrt(np.array(size))}
        return value if power > 0 else _inverse(value)

    def _spread(self, value: _Polynomial) -> tuple[float, Norm]:
        """The value as a multiple of a variance or a mean square, plus an epsilon."""
        require(set(value) <= {_ONE, _MEANS[2], _Powers(mean=2)}, _OTHER)
        size, centring = _scalar(value, _MEANS[2]), _scalar(value, _Powers(mean=2))
        require(size > 0 and (not centring or _cancel(size, centring)), _OTHER)
        require(_scalar(value) >= 0, _OTHER)
        return size, Norm(bool(centring), _scalar(value) / size)

    def _at_least(self, node: Node) -> _Polynomial:
        variables = self._source.variables(node)
        require(len(variables) == 1, _OTHER)
        value = self._values[variables[0]]
        if node.op == "Clip":
            require(variables[0] == node.input(0), _OTHER)
            low, high = self._bound(node, 1, "min", 0), self._bound(node, 2, "max", np.inf)
            require(high >= np.finfo(np.float32).max, _OTHER)
        else:
            bounds = [_scalar(self._operand(x)) for x in node.reads if x not in variables]
            low = max(bounds, default=0.0)
        if _ROOT in value:
            return self._guarded(value, floor=max(low, 0))
        size, spread = self._spread(value)
        if low <= size * spread.epsilon:  # it only keeps rounding from making a variance negative
            return value
        require(self._norm is None and not spread.epsilon, _OTHER)
        self._norm = replace(spread, floor=math.sqrt(low / size))
        return {_Powers(root=2): np.array(size)}

    def _bound(self, clip: Node, index: int, attribute: str, default: float) -> float:
        if clip.input(index):
            return float(self._source.constants[clip.input(index)].flat[0])
        return float(clip.attributes.get(attribute, default))

    def _guarded(self, value: _Polynomial, floor: float = 0, offset: float = 0) -> _Polynomial:
        """The root takes in the guard. Its earlier values then mean nothing, and are dropped."""
        size, norm = _scalar(value, _ROOT), self._norm
        assert norm is not None
        plain = set(value) == {_ROOT} and not (norm.floor or norm.offset)
        require(plain and size > 0 and offset >= 0, _OTHER)
        self._norm = replace(norm, floor=floor / size, offset=offset / size)
        self._values = {
            name: known for name, known in self._values.items() if not any(x.root for x in known)
        }
        return value

    def _reduced(self, node: Node) -> _Polynomial:
        rank = len(self._shape)
        require(self._source.shapes[node.input(0)] == self._shape, _OTHER)
        require(not node.attributes.get("noop_with_empty_axes") or node.input(1), _OTHER)
        given = node.attributes.get("axes", range(2 * (node.op == "GlobalAveragePool"), rank))
        if node.input(1):
            require(np.size(self._source.constants.get(node.input(1), ())), _OTHER)
            given = self._source.constants[node.input(1)].ravel().tolist()
        axes = tuple(sorted({axis % rank for axis in given}))
        require(self._axes in (None, axes), _OTHER)
        self._axes = axes

        value = self._values[node.input(0)]
        if node.op in ("ReduceL2", "ReduceSumSquare"):
            value = _times(value, value)
        is_mean = node.op in ("ReduceMean", "GlobalAveragePool")
        count = 1 if is_mean else math.prod(self._shape[axis] for axis in axes)
        terms: list[tuple[_Powers, np.ndarray]] = []
        for powers in value:
            require(powers.x < len(_MEANS), _OTHER)
            rest = {powers._replace(x=0): np.array(count * _scalar(value, powers))}
            terms += _times(rest, {_MEANS[powers.x]: np.ones(())}).items()
        return self._raised(_sum(*terms), 0.5) if node.op == "ReduceL2" else _sum(*terms)
