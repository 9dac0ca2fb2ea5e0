"""The source graph and the float graph as text, for `--dump`."""

from quadring.onnx_import.curve import IDENTITY, Curve
from quadring.onnx_import.graph import (
    BROADCAST,
    FeatureMap,
    FloatGraph,
    FloatOperation,
    Part,
    Parts,
    Window,
)
from quadring.onnx_import.source import SourceGraph


def list_source(source: SourceGraph) -> str:
    def value(name: str) -> str:
        if name in source.constants:
            return f"constant {list(source.constants[name].shape)}"
        return f"{name} {list(source.shapes[name])}" if name in source.shapes else name

    lines = [f"input {value(source.input)}"]
    for node in source.nodes:
        outputs, reads = (", ".join(map(value, names)) for names in (node.outputs, node.reads))
        lines.append(f"{outputs} = {node.op}({reads})")
    return "\n".join([*lines, *(f"output {name}" for name in source.outputs)]) + "\n"


def list_float_graph(graph: FloatGraph) -> str:
    lines = [f"input {_map(graph.input)}"]
    for operation in graph.operations:
        if isinstance(operation, FloatOperation):
            formula = _formula(operation)
        else:
            operands = ", ".join(f"{each.role}={_parts(each.parts)}" for each in operation.inputs)
            formula = f"{type(operation).__name__}({operands})"
        nodes = ", ".join(dict.fromkeys(node.name for node in operation.nodes))
        lines.append(f"{_map(operation.output)} = {formula}  % {nodes}")
    lines += [f"result {each.name} = {_parts(each.parts)}" for each in graph.results]
    return "\n".join(lines) + "\n"


def _map(each: FeatureMap) -> str:
    grid = f" in steps of {each.grid.scale:.4g}" if each.grid else ""
    return f"{each.name} [{each.channels}, {each.height}, {each.width}]{grid}"


def _part(part: Part) -> str:
    text = part.map.name
    if part.channels != part.map.channels:
        text += f"[{part.span.start}:{part.span.stop}]"
    if part.upsample:
        text += " broadcast" if part.upsample == BROADCAST else f" upsampled {1 << part.upsample}"
    return text


def _parts(parts: Parts) -> str:
    return " | ".join(map(_part, parts))


def _through(curve: Curve, argument: str) -> str:
    if curve is IDENTITY:
        return argument
    if curve.clamp:
        return f"clamp({argument}, {curve.clamp[0]:g}, {curve.clamp[1]:g})"
    return f"table({argument})"


def _formula(operation: FloatOperation) -> str:
    arguments = [_parts(parts) for parts in (operation.inputs, operation.other) if parts]
    plain = vars(Window())
    arguments += [f"{k}={v}" for k, v in vars(operation.window).items() if v != plain[k]]
    text = _through(operation.activation, f"{operation.kind}({', '.join(arguments)})")
    if operation.residual:
        text += f" + {_parts(operation.residual)}"
    return _through(operation.final, text)
