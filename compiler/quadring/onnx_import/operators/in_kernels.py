"""Operators that run on the attention kernel, which lies above this stage and is named only."""

from pkgutil import resolve_name

from quadring.onnx_import.products import ATTENTION_ATTRIBUTES, attention_misfit
from quadring.onnx_import.source import Node
from quadring.onnx_import.translation import REFUSALS, Translation, Unsupported, translates
from quadring.onnx_import.views import View

REFUSALS["Einsum"] = "it is no matrix product of two tensors"


@translates(
    "Softmax",
    "over up to 512 channels of each pixel, in any layout, or within attention",
    "axis",
)
def softmax(translation: Translation, node: Node) -> View:
    return _in_kernel("softmax:translate_softmax", translation, node)


def computed_product(translation: Translation, node: Node) -> View:
    """A Gemm or a MatMul that has no constant weights."""
    return _in_kernel("matmul:translate_product", translation, node)


def _in_kernel(function: str, translation: Translation, node: Node) -> View:
    view: View = resolve_name(f"quadring.kernels.attention.{function}")(translation, node)
    return view


@translates(
    "Attention",
    "the attention kernel, with any constant mask, and with no cache, softcap or further output",
    ATTENTION_ATTRIBUTES,
)
def attention(translation: Translation, node: Node) -> View:
    """`attention_as_products` has replaced every such node that the dies can run."""
    raise Unsupported(attention_misfit(translation.source, node) or "it skips an output")
