"""From an ONNX file to the float graph, and the parts of the model that stay on the host."""

from typing import TYPE_CHECKING

from quadring.lazy import on_first_use

if TYPE_CHECKING:
    from quadring.onnx_import.passes import ImportedModel, import_model
    from quadring.onnx_import.source import NodeName, TensorName
else:
    __getattr__ = on_first_use(
        __name__,
        ImportedModel="passes",
        import_model="passes",
        NodeName="source",
        TensorName="source",
    )

__all__ = ["ImportedModel", "NodeName", "TensorName", "import_model"]
