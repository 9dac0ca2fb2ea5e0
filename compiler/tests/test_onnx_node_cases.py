"""ONNX's own test cases for the operators that the dies claim, each between two identity layers.

A case may be refused. It may not crash, or give another result than the one that ONNX states.
"""

import copy
import math
import warnings
from collections import Counter

import numpy as np
import onnx
import pytest
from front_end import check_contract, run_float, run_integer
from onnx import TensorProto, helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases
from onnx.reference import ReferenceEvaluator

import quadring
from quadring.errors import QuadringError
from quadring.onnx_import import import_model
from quadring.onnx_import.translation import TRANSLATORS
from quadring.quantize import quantize_model

CLAIMED = sorted([*TRANSLATORS, "QLinearConv", "QLinearMatMul"])
FRAME_BY_FRAME = (
    *("Conv", "ConvTranspose", "MaxPool", "AveragePool"),
    *("BatchNormalization", "InstanceNormalization", "GroupNormalization"),
)
WITH_SCALARS = ("Max", "Min", "Pow", "Where", "Greater", "GreaterOrEqual", "Less", "LessOrEqual")
MOST_CHANNELS = 600
LEAST_ON_DIES = 417  # of 708 in ONNX 1.24


def as_array(value):
    return numpy_helper.to_array(value) if isinstance(value, TensorProto) else value


def can_be_fed(value):
    """Layers carry finite numbers, and at least one."""
    if not isinstance(value, np.ndarray | np.generic) or value.dtype.kind in "OUSc":
        return False
    return value.size > 0 and np.isfinite(value.astype(np.float32)).all()


@pytest.fixture(scope="module")
def cases():
    with warnings.catch_warnings(action="ignore"):
        collected = collect_testcases()
    by_operator = {operator: [] for operator in CLAIMED}
    for case in collected:
        node, *others = case.model.graph.node
        if node.op_type in by_operator and not others and "_expanded" not in case.name:
            by_operator[node.op_type].append(case)
    return by_operator


class Sandwich:
    """One input of the case comes from an identity layer, and its others become constants.

    `flat` lays that input out as the channels of one pixel, where the dies can do the most with it.
    """

    def __init__(self, case, flat):
        (self.node,), (inputs, outputs) = case.model.graph.node, case.data_sets[0]
        self.opsets, self.flat = case.model.opset_import, flat
        if self.node.op_type == "LayerNormalization":  # its cases all ask for its statistics too
            self.node, outputs = copy.deepcopy(self.node), outputs[:1]
            del self.node.output[1:]
        constants = dict(zip(filter(None, self.node.input), map(as_array, inputs), strict=True))
        fed = self.node.input[self.node.op_type == "Where"]
        data, results = constants.pop(fed), [*map(as_array, outputs)]
        if self.node.op_type == "Cast":  # its cases all hold infinities, and values near them
            usual = np.abs(data.astype(np.float32)) < 1000
            data, results = data[usual], [results[0][usual]]
        self.is_possible = all(map(can_be_fed, (data, *results)))
        if not self.is_possible:
            return
        scalars = self.node.op_type in WITH_SCALARS and flat
        if scalars:  # all that the dies claim for these
            constants = {name: np.array(each.flat[0]) for name, each in constants.items()}
            self.is_possible = data.shape == results[0].shape
        frames = len(data) if self.node.op_type in FRAME_BY_FRAME and len(results) == 1 else 1

        def one_frame(array):
            return array[:1] if frames > 1 else array

        # The dies join only maps, so a Concat's second operand is computed from its first.
        joined = constants.popitem() if self.node.op_type == "Concat" else None
        self.nodes = []
        self.constants = [numpy_helper.from_array(np.asarray(a), n) for n, a in constants.items()]
        self.shape = self.as_map(one_frame(data).shape)
        if not self.is_possible:
            return
        self.inputs = data.astype(np.float32).reshape(frames, *self.shape)
        self.enter(one_frame(data), fed)
        if joined:
            self.add("Add", fed, joined[1] - data, name=joined[0])
        self.nodes.append(self.node)
        names = filter(None, self.node.output)
        self.outputs = [self.leave(n, one_frame(r)) for n, r in zip(names, results, strict=True)]
        if scalars:
            results = ReferenceEvaluator(self.node).run(None, {fed: data, **constants})
        self.expected = [each.astype(np.float32).ravel() for each in results]
        self.tolerance = (
            2e-3 if np.float16 in (data.dtype, results[0].dtype) else 1e-3
        )  # ONNX's own

    def as_map(self, shape):
        if self.flat or len(shape) > 4 or (len(shape) == 4 and shape[0] > 1):
            shape = math.prod(shape), 1, 1
        elif len(shape) == 1:  # too long for one row
            shape = shape[0] // math.gcd(shape[0], 100), math.gcd(shape[0], 100)
        shape = (1, 1, 1, 1, *shape)[-4:]
        self.is_possible &= shape[1] <= MOST_CHANNELS
        return shape if self.is_possible else (1, 1, 1, 1)

    def add(self, op, x, *constants, name=None, **attributes):
        name = name or f"{op}{len(self.nodes)}"
        names = [f"{name}_{index}" for index in range(len(constants))]
        self.constants += map(numpy_helper.from_array, map(np.asarray, constants), names)
        self.nodes.append(helper.make_node(op, [x, *names], [name], **attributes))
        return name

    def identity_layer(self, x, channels):
        return self.add("Conv", x, np.eye(channels, dtype=np.float32)[:, :, None, None])

    def enter(self, data, name):
        x = self.add("Reshape", self.identity_layer("image", self.shape[1]), np.int64(data.shape))
        if data.dtype in (np.int8, np.uint8) and self.opsets[0].version >= 10:
            self.add("QuantizeLinear", x, np.float32(1), data.dtype.type(0), name=name)
        else:
            self.add("Cast", x, name=name, to=helper.np_dtype_to_tensor_dtype(data.dtype))

    def leave(self, x, result):
        if result.dtype in (np.int8, np.uint8) and self.opsets[0].version >= 10:
            x = self.add("DequantizeLinear", x, np.float32(1))
        elif result.dtype == bool and self.opsets[0].version >= 9:
            x = self.add("Where", x, np.float32(1), np.float32(0))
        else:
            x = self.add("Cast", x, to=TensorProto.FLOAT)
        shape = self.as_map(result.shape)
        return self.identity_layer(self.add("Reshape", x, np.int64(shape)), shape[1])

    def model(self):
        image = helper.make_tensor_value_info("image", TensorProto.FLOAT, self.shape)
        outputs = [*map(helper.make_empty_tensor_value_info, self.outputs)]
        graph = helper.make_graph(self.nodes, "sandwich", [image], outputs, self.constants)
        version = max(self.opsets[0].version, 7)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", version)])


def stacked(run, inputs):
    frames = [list(run(x).values()) for x in inputs]
    return [
        np.concatenate([each.ravel() for each in output]) for output in zip(*frames, strict=True)
    ]


def assert_close(got, *allowed, tolerance):
    """Each element is near that of one of the allowed results."""
    for one, *others in zip(got, *allowed, strict=True):
        assert one.shape == others[0].shape
        distances = np.nanmin(np.abs(one - np.array(others)), axis=0)
        assert distances.max() <= tolerance * np.abs(others[0]).max() + 1e-6


def runs_on_dies(sandwich, path, on_machine):
    """Checks the float graph, the integer graph and perhaps the machine model."""
    onnx.save(sandwich.model(), path)
    try:
        imported = import_model(path)
    except QuadringError:
        return False
    inputs, options = sandwich.inputs, {"method": "minmax"}
    exact = stacked(lambda x: run_float(imported, x), inputs)
    assert_close(exact, sandwich.expected, tolerance=sandwich.tolerance)

    quantized = quantize_model(imported, calibration=inputs[:, 0], layer_errors=False, **options)
    check_contract(quantized)
    rounded = stacked(lambda x: run_integer(quantized, x), inputs)
    # A step or a pole magnifies the rounding of the input, so that is allowed for.
    step = np.float32(quantized.graph.input.scale[0])
    nearby = [np.rint(inputs / step) * step + shift * step for shift in (0, -1, 1)]
    allowed = [stacked(lambda x: run_float(imported, x), each) for each in nearby]
    assert_close(rounded, sandwich.expected, *allowed, tolerance=0.02)
    if on_machine:
        compiled = quadring.compile(path, calibrate=sandwich.inputs[:, 0], dies=1, **options)
        ran = stacked(lambda x: compiled.run(x).frames[0].outputs, inputs)
        np.testing.assert_equal(ran, rounded)
    return not quantized.host_nodes


def test_no_case_is_wrong_and_every_operator_reaches_the_dies(cases, tmp_path):
    outcomes, on_dies = Counter(), Counter()
    for operator, own in cases.items():
        for case in own:
            print(case.name)  # the last one names a failure
            sandwiches = [Sandwich(case, flat) for flat in (False, True)]
            possible = [each for each in sandwiches if each.is_possible]
            path, first = tmp_path / "case.onnx", not on_dies[operator]
            ran = any(runs_on_dies(each, path, on_machine=first) for each in possible)
            on_dies[operator] += ran
            outcomes["on the dies" if ran else "refused" if possible else "cannot be fed"] += 1
    print(dict(outcomes))
    assert [operator for operator in CLAIMED if not on_dies[operator]] == []
    assert outcomes["on the dies"] >= LEAST_ON_DIES
