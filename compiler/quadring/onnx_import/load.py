"""Reads an ONNX file, and refuses one that is damaged."""

from pathlib import Path

import onnx
from google.protobuf.message import DecodeError, Message  # type: ignore[import-untyped]

from quadring.errors import QuadringError

MAX_FILE_BYTES = 1 << 30
MAX_NODES = 100_000
OLDEST_OPSET = 7

_LFS_SIGNATURE = b"version https://git-lfs"


def load_model(path: Path) -> onnx.ModelProto:
    """The model with its external data, checked against the ONNX operator schemas."""
    model = _parse(_read(path))
    if len(model.graph.node) > MAX_NODES:
        raise QuadringError(f"has {len(model.graph.node)} nodes, and the limit is {MAX_NODES}.")
    opset = next((o.version for o in model.opset_import if o.domain in ("", "ai.onnx")), None)
    if opset is not None and opset < OLDEST_OPSET:
        raise QuadringError(f"uses opset {opset}. Export it with opset {OLDEST_OPSET} or later.")
    try:
        onnx.load_external_data_for_model(model, str(path.parent))
    except (OSError, ValueError, onnx.checker.ValidationError) as error:
        raise QuadringError(
            f"cannot read its external data: {first_line(error)}\n"
            "Keep the data files whole, in the model's folder."
        ) from error
    _check(model)
    return model


def first_line(error: BaseException) -> str:
    """A library's complaint, short enough to quote."""
    return (str(error).strip().splitlines() or [type(error).__name__])[0][:300]


def _read(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise QuadringError(f"is larger than the limit of {MAX_FILE_BYTES >> 20} MiB.")
        return path.read_bytes()
    except OSError as error:
        raise QuadringError(f"{error.strerror}. Give the path of an .onnx file.") from error


def _parse(content: bytes) -> onnx.ModelProto:
    if content.startswith(_LFS_SIGNATURE):
        raise QuadringError("is a Git LFS pointer, not the model. Fetch it with `git lfs pull`.")
    damaged = QuadringError("is not an ONNX model, or is truncated. Export or download it again.")
    try:
        model = onnx.load_model_from_string(content)
    except DecodeError as error:
        raise damaged from error
    if not (model.graph.output and model.opset_import and _is_text_intact(model)):
        raise damaged
    return model


def _is_text_intact(message: Message) -> bool:
    """Protobuf hands over a string that is not UTF-8 as bytes, which nothing downstream expects."""
    for field, value in message.ListFields():
        items = value if field.is_repeated else [value]
        if field.type == field.TYPE_STRING and not all(isinstance(item, str) for item in items):
            return False
        if field.type == field.TYPE_MESSAGE and not all(map(_is_text_intact, items)):
            return False
    return True


def _check(model: onnx.ModelProto) -> None:
    # Many tools leave the outputs' shapes out, which only the checker minds.
    checked = onnx.ModelProto()
    checked.CopyFrom(model)
    checked.graph.name = "graph"
    for output in checked.graph.output:
        output.CopyFrom(onnx.helper.make_tensor_value_info(output.name, onnx.TensorProto.FLOAT, []))
    try:
        onnx.checker.check_model(checked)
    except (onnx.checker.ValidationError, ValueError) as error:
        raise QuadringError(f"is not valid ONNX: {first_line(error)}\nExport it again.") from error
