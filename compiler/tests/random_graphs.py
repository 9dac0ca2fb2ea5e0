"""Random ONNX graphs: any operator that the dies claim, with random attributes, in any opset.

Shapes come from running the graph so far in onnxruntime, which also rejects a step that is not
valid. ONNX's shape inference, which the importer leans on, has no say.
"""

import math

import numpy as np
from front_end import onnxruntime_runner
from onnx import TensorProto, helper, numpy_helper

from quadring.examples import Network

OPSETS = (7, 9, 10, 11, 12, 13, 14, 17, 18, 19, 21, 22, 23, 24)
LARGEST = 3000  # elements
UNARY = {
    **dict.fromkeys(("Abs", "Asinh", "Atan", "Cos", "Erf", "HardSwish", "Mish", "Neg"), ()),
    **dict.fromkeys(("Relu", "Sigmoid", "Sin", "Softplus", "Softsign", "Tanh", "Gelu"), ()),
    **dict.fromkeys(("Identity", "Dropout"), ()),
    **dict.fromkeys(("Celu", "Elu", "LeakyRelu", "Swish"), ("alpha",)),
    "HardSigmoid": ("alpha", "beta"),
    "Selu": ("alpha", "gamma"),
}


class Graph:
    """Each step takes a value's name, appends nodes, and returns the name of their result."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.opset = self.pick(*OPSETS)
        self.shape = (1, self.pick(1, 3, 4, 17), self.between(1, 10), self.between(1, 10))
        self.samples = self.rng.normal(size=(8, *self.shape[1:])).astype(np.float32)
        self.nodes, self.constants, self.shapes = [], [], {"input": self.shape}
        self.maps = []  # the results of earlier steps

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def between(self, low, high, count=None):
        return self.rng.integers(low, high + 1, count).tolist()

    def maybe(self, **attributes):
        return {name: value for name, value in attributes.items() if self.pick(False, True)}

    def normal(self, *shape, deviation=1.0):
        return self.rng.normal(0, deviation, shape)

    def model(self, *outputs):
        graph = helper.make_graph(
            self.nodes,
            "random",
            [helper.make_tensor_value_info("input", TensorProto.FLOAT, self.shape)],
            [helper.make_empty_tensor_value_info(name) for name in outputs],
            self.constants,
        )
        opsets = [helper.make_opsetid("", self.opset)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)

    def name(self, operand):
        if operand is None or isinstance(operand, str):
            return operand or ""
        array = np.asarray(operand)
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        self.constants.append(numpy_helper.from_array(array, f"c{len(self.constants)}"))
        return self.constants[-1].name

    def add(self, op, *operands, outputs=1, **attributes):
        names = [f"{op}{len(self.nodes)}_{index}" for index in range(outputs)]
        self.nodes.append(helper.make_node(op, [*map(self.name, operands)], names, **attributes))
        return self.pick(*names)

    def since(self, opset, op, x, **parameters):
        """Parameters that are attributes before `opset`, and inputs from then on."""
        if self.opset >= opset:
            return self.add(op, x, *parameters.values())
        return self.add(op, x, **{k: v for k, v in parameters.items() if v is not None})

    def shape_of(self, x):
        if x not in self.shapes:
            value = onnxruntime_runner(self.model(x))(self.samples[:1])[x]
            if not 0 < value.size <= LARGEST or np.abs(value).max() > 1e30:
                raise ValueError("empty, too large, or nothing but padding")
            self.shapes[x] = value.shape
        return self.shapes[x]

    def axis(self, axis, rank=4):
        return axis - rank if self.opset >= 11 and self.pick(False, True) else axis

    def window(self, dilates=True):
        kernel = self.between(1, 4, 2)
        window = self.maybe(strides=self.between(1, 3, 2))
        if self.pick(False, False, True):
            window["auto_pad"] = self.pick("SAME_UPPER", "SAME_LOWER", "VALID")
            # With dilations or with gaps between windows, onnxruntime departs from ONNX.
            return [
                max(pair) for pair in zip(kernel, window.get("strides", kernel), strict=True)
            ], window
        window |= self.maybe(dilations=self.between(1, 2, 2)) if dilates else {}
        return kernel, window | self.maybe(pads=[self.between(0, side - 1) for side in kernel * 2])


def convolution(g, x):
    channels = g.shape_of(x)[1]
    groups = g.pick(1, 1, channels, math.gcd(channels, 2))
    kernel, window = g.window()
    shape = groups * g.pick(1, 2, 5), channels // groups, *kernel
    weights = g.normal(*shape, deviation=math.prod(shape[1:]) ** -0.5)
    return g.add("Conv", x, weights, *g.pick([], [g.normal(shape[0])]), group=groups, **window)


def transposed_convolution(g, x):
    channels = g.shape_of(x)[1]
    groups, (kernel, window) = g.pick(1, channels), g.window()
    window["strides"] = [min(stride, 2) for stride in window.get("strides", [1, 1])]
    window |= g.maybe(output_padding=[g.between(0, stride - 1) for stride in window["strides"]])
    weights = g.normal(channels, g.pick(1, 3), *kernel, deviation=0.4)
    return g.add("ConvTranspose", x, weights, group=groups, **window)


def pool(g, x):
    op = g.pick("MaxPool", "AveragePool")
    kernel, window = g.window(dilates=g.opset >= (10 if op == "MaxPool" else 19))
    window |= g.maybe(ceil_mode=1) if g.opset >= 10 else {}
    window |= g.maybe(count_include_pad=1) if op == "AveragePool" else {}
    if any(side > length for side, length in zip(kernel, g.shape_of(x)[2:], strict=True)):
        window["pads"] = [side - 1 for side in kernel * 2]
        window.pop("auto_pad", None)
    return g.add(op, x, kernel_shape=kernel, **window)


def reduction(g, x):
    op = g.pick("GlobalAveragePool", "GlobalMaxPool", "ReduceMean", "ReduceMax", "ReduceSum")
    if op.startswith("Global"):
        return g.add(op, x)
    axes = [g.axis(axis) for axis in g.pick([2], [3], [3, 2])]
    return g.since(13 if op == "ReduceSum" else 18, op, x, axes=axes)


def unary(g, x):
    op = g.pick(*UNARY)
    return g.add(op, x, **g.maybe(**{name: g.rng.uniform(0.2, 1.5) for name in UNARY[op]}))


def clip(g, x):
    return g.since(11, "Clip", x, min=g.pick(None, -0.5, 0.25), max=g.pick(None, 0.5, 6.0))


def where(g, x):
    test = g.pick("Greater", "Less", "GreaterOrEqual", "LessOrEqual")
    return g.add("Where", g.add(test, x, 0.0), x, g.pick(0.0, g.add("Mul", x, 0.3)))


def with_constant(g, x):
    channels = g.shape_of(x)[1]
    shape = g.pick((), (1,), (1, 1, 1, 1), (channels, 1, 1), (1, channels, 1, 1))
    op = g.pick("Add", "Sub", "Mul", "Div", "PRelu", "Sum", "Max", "Min")
    constant = g.rng.uniform(0.5, 1.5, () if op in ("Max", "Min") else shape) * g.pick(-1, 1)
    return g.add(
        op, *((x, constant) if op in ("Div", "PRelu") else g.pick((x, constant), (constant, x)))
    )


def two_maps(g, x):
    shape = g.shape_of(x)
    pixel = g.add("GlobalAveragePool", x)
    plane = g.add("Conv", x, g.normal(1, shape[1], 1, 1, deviation=0.4))
    other = g.pick(pixel, plane, *(name for name in g.maps if g.shapes[name] == shape))
    other = g.add("Expand", other, g.pick(shape, g.add("Shape", x))) if g.pick(0, 1) else other
    other = unary(g, other) if g.pick(0, 1) else other
    op = g.pick("Add", "Sub", "Mul", "Sum", "Concat")
    return g.add(op, *g.pick((x, other), (other, x)), **({"axis": 1} if op == "Concat" else {}))


def batch_norm(g, x):
    scale, offset, mean, variance = g.rng.uniform(0.3, 1.5, (4, g.shape_of(x)[1]))
    return g.add("BatchNormalization", x, scale, offset, mean, variance, **g.maybe(epsilon=0.1))


def pad(g, x, value=None):
    widths = [g.pick(0, 0, 0, 1) * (not value), *(g.pick(0, 0, 1, 1, 2, -1) for _ in range(2))]
    pads = [0, *widths, 0, 0, g.pick(0, 1), g.pick(0, 1)]
    return g.since(11, "Pad", x, pads=pads, value=value or g.pick(None, 0.0, -0.7, 1.5))


def masking_pad(g, x):
    """A value that must not reach a map."""
    x = pad(g, x, g.pick(-50.0, -1e4, -1e9, float(np.finfo(np.float32).min), -np.inf))
    reader = g.pick("MaxPool", "MaxPool", "GlobalMaxPool", "Relu", "Sigmoid")
    if reader != "MaxPool":
        return g.add(reader, x)
    options = g.maybe(strides=g.between(1, 2, 2)) | (g.maybe(ceil_mode=1) if g.opset >= 10 else {})
    y = g.add(reader, x, kernel_shape=g.between(3, 4, 2), **options)
    if onnxruntime_runner(g.model(y))(g.samples[:1])[y].min() <= -50:
        raise ValueError("a window holds only padding")
    return y


def resize(g, x):
    down, across = g.pick(
        *[[factor] * 2 for factor in (1, 2, 2, 2, 4)], (0.5, 0.5), (3, 1.5), (0.7, 1)
    )
    scales = [1.0, 1.0, float(down), float(across)]
    if g.opset < 11:
        return g.since(9, "Resize" if g.opset == 10 else "Upsample", x, scales=scales)
    coordinates = ["asymmetric", "pytorch_half_pixel", "align_corners"]
    coordinates += ["half_pixel_symmetric"] if g.opset >= 19 else []
    modes = g.maybe(
        coordinate_transformation_mode=g.pick(*coordinates),
        nearest_mode=g.pick("floor", "ceil", "round_prefer_ceil"),
    )
    if g.opset >= 18 and g.pick(0, 1):
        policy = g.maybe(keep_aspect_ratio_policy=g.pick("not_larger", "not_smaller"))
        sizes = [int(g.shape_of(x)[3] * across), int(g.shape_of(x)[2] * down)]
        return g.add("Resize", x, None, None, sizes, axes=[3, 2], **modes, **policy)
    empty = np.zeros(0) if g.opset < 13 else None
    sizes = g.add("Mul", g.add("Cast", g.add("Shape", x), to=TensorProto.FLOAT), scales)
    sizes = g.add("Cast", sizes, to=TensorProto.INT64)
    return g.add("Resize", x, empty, *g.pick([scales], [empty, sizes]), **modes)


def slicing(g, x):
    axes = g.rng.permutation([1, 2, 3])[: g.pick(1, 2)].tolist()
    step = g.pick(1, 1, 2, -1) if g.opset >= 10 else 1
    starts = [g.pick(0, 1, -3, -99) if step > 0 else g.pick(-1, 2, 99, -99) for _ in axes]
    ends = [g.pick(-1, 3, 2**62) if step > 0 else g.pick(0, -(2**62)) for _ in axes]
    steps = [step] * len(axes) if g.opset >= 10 else None
    return g.since(10, "Slice", x, starts=starts, ends=ends, axes=[*map(g.axis, axes)], steps=steps)


def split_or_gather(g, x):
    axis = g.pick(1, 1, 2, 3)
    length = g.shape_of(x)[axis]
    if g.pick(0, 1):
        return g.add("Gather", x, g.between(-length, length - 1, 3), axis=g.axis(axis))
    if g.opset >= 18 and g.pick(0, 1):
        return g.add("Split", x, outputs=2, num_outputs=2, axis=g.axis(axis))
    lengths = [length // 3, length - length // 3]
    if g.opset < 13:
        return g.add("Split", x, outputs=2, split=lengths, axis=g.axis(axis))
    return g.add("Split", x, lengths, outputs=2, axis=g.axis(axis))


def rearrangement(g, x):
    _, channels, height, width = g.shape_of(x)
    match g.between(0, 4):
        case 0:
            return g.add("Transpose", x, perm=[0, *g.rng.permutation([1, 2, 3]).tolist()])
        case 1:
            return g.add("SpaceToDepth", x, blocksize=g.pick(2, 3))
        case 2:
            return g.add(
                "Reshape", g.add("Flatten", x, axis=g.between(0, 4)), [1, -1, width, height]
            )
        case 3:
            inner = g.since(13, "Squeeze", x, axes=[g.axis(0)])
            return g.since(13, "Unsqueeze", g.pick(unary, clip)(g, inner), axes=[0])
    groups = g.add("Reshape", x, [0, math.gcd(channels, 2), -1, height, width])
    return g.add("Reshape", g.add("Transpose", groups, perm=[0, 2, 1, 3, 4]), g.add("Shape", x))


def channels_last(g, x):
    y = g.add("Transpose", x, perm=[0, 2, 3, 1])
    channels = g.shape_of(x)[1]
    match g.between(0, 3):
        case 0:
            y = g.add("MatMul", y, g.normal(*g.pick((), (1,)), channels, 3, deviation=0.5))
        case 1:
            y = g.add("Concat", y, unary(g, y), axis=g.axis(g.pick(3, 3, 1)))
        case 2:
            y = g.since(11, "Pad", y, pads=[0, 1, 0, 0, 0, 0, 2, 1], value=g.pick(0.0, -0.5))
        case 3:
            y = g.add(g.pick("Add", "Mul"), y, g.normal(channels))
    return g.add("Transpose", y, perm=[0, 3, 1, 2])


def matrix_product(g, x):
    _, channels, height, width = g.shape_of(x)
    a = g.add("Reshape", x, g.pick([1, -1], [channels, -1], [-1, width]))
    options = g.maybe(transA=1, transB=1, alpha=-0.7, beta=g.pick(0.0, 0.5))
    rows, depth = g.shape_of(a)[:: -1 if "transA" in options else 1]
    outputs = g.between(1, 5)
    weights = g.normal(depth, outputs, deviation=depth**-0.5)
    if g.pick(0, 0, 1):
        a = a if "transA" in options else g.add("Transpose", a)
        return g.add("Reshape", g.add("MatMul", weights.T, a), [1, outputs, 1, rows])
    bias = g.normal(*g.pick((), (1,), (outputs,), (1, outputs), (rows, 1), (rows, outputs)))
    y = g.add("Gemm", a, weights.T if "transB" in options else weights, bias, **options)
    size = (height, width) if rows == height * width else (rows, 1)
    return g.add("Reshape", g.add("Transpose", y), [1, outputs, *size])


def by_own_size(g, x):
    size = g.add("Gather", g.add("Shape", x), g.pick(1, 2, 3, -1))
    return g.add(g.pick("Div", "Sub"), x, g.add("Cast", size, to=TensorProto.FLOAT))


STEPS = (
    *(convolution, transposed_convolution, pool, pool, reduction, unary, clip, where),
    *(with_constant, two_maps, two_maps, batch_norm, pad, masking_pad, resize, slicing),
    *(split_or_gather, rearrangement, channels_last, matrix_product, by_own_size),
)


def random_graph(seed):
    """Up to six steps between two convolutions. Some graphs have a second output."""
    g = Graph(seed)

    def append(step, x):
        nodes, constants, shapes = [*g.nodes], [*g.constants], dict(g.shapes)
        try:
            y = step(g, x)
            assert len(g.shape_of(y)) == 4
        except Exception:  # onnxruntime's errors share no base class
            g.nodes, g.constants, g.shapes = nodes, constants, shapes
            return x
        g.maps.append(y)
        return y

    def mix(g, x):
        channels = g.shape_of(x)[1]
        return g.add(
            "Conv", x, g.normal(g.pick(2, 4, 18), channels, 1, 1, deviation=channels**-0.5)
        )

    x = append(mix, "input")
    for _ in range(g.between(1, 6)):
        x = append(g.pick(*STEPS), x)
    outputs = dict.fromkeys([append(mix, x), *g.pick([], [], [g.pick(*g.maps)])])
    return Network(g.model(*outputs), g.samples)
