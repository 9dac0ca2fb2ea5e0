"""Reads an ONNX file, and refuses one that is damaged."""

from collections.abc import Iterator
from os.path import realpath
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError, Message  # type: ignore[import-untyped]
from onnx import external_data_helper as external_data

from quadring.errors import QuadringError
from quadring.files import LFS_ADVICE, is_lfs_pointer
from quadring.onnx_import.size_limits import check_bytes, check_nodes

OLDEST_OPSET = 7


def load_model(path: Path) -> onnx.ModelProto:
    """The model with its external data, checked against the ONNX operator schemas."""
    model = _parse(_read(path))
    _unname_standard_domain(model)
    check_nodes(model)
    opset = next((each.version for each in model.opset_import if not each.domain), None)
    if opset is not None and opset < OLDEST_OPSET:
        raise QuadringError(f"uses opset {opset}. Export it with opset {OLDEST_OPSET} or later.")
    try:
        _load_external_data(model, path)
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
        if path.is_char_device() or path.is_fifo():
            raise QuadringError("is not a regular file. Give the path of an .onnx file.")
        check_bytes(path.stat().st_size)
        if is_lfs_pointer(path):
            raise QuadringError(LFS_ADVICE)
        return path.read_bytes()
    except OSError as error:
        raise QuadringError(f"{error.strerror}. Give the path of an .onnx file.") from error


def _parse(content: bytes) -> onnx.ModelProto:
    damaged = QuadringError("is not an ONNX model, or is truncated. Export or download it again.")
    try:
        model = onnx.load_model_from_string(content)
    except DecodeError as error:
        raise damaged from error
    if not (model.graph.output and model.opset_import and _is_text_intact(model)):
        raise damaged
    return model


def _messages(message: Message) -> Iterator[Message]:
    yield message
    for field in message.DESCRIPTOR.fields:
        if field.type == field.TYPE_MESSAGE and (field.is_repeated or message.HasField(field.name)):
            value = getattr(message, field.name)
            for item in value if field.is_repeated else [value]:
                yield from _messages(item)


def _is_text_intact(model: onnx.ModelProto) -> bool:
    """Protobuf hands over a string that is not UTF-8 as bytes, and a NUL cuts a name short."""
    for message in _messages(model):
        for field in message.DESCRIPTOR.fields:
            if field.type == field.TYPE_STRING:
                value = getattr(message, field.name)
                texts = value if field.is_repeated else [value]
                if not all(isinstance(text, str) and "\0" not in text for text in texts):
                    return False
    return True


def _unname_standard_domain(model: onnx.ModelProto) -> None:
    """The libraries know the domain `ai.onnx` only by its other name, the empty string."""
    for message in _messages(model):
        if getattr(message, "domain", "") == "ai.onnx" and message is not model:
            message.domain = ""
    for owner in (model, *model.functions):
        standard = [each for each in owner.opset_import if not each.domain]
        for earlier in standard[:-1]:  # of two versions, runtimes take the last
            owner.opset_import.remove(earlier)


def _load_external_data(model: onnx.ModelProto, path: Path) -> None:
    """The library refuses a file outside the folder, but reads as much as it is told to."""
    tensors = [each for each in _messages(model) if isinstance(each, onnx.TensorProto)]
    external = [tensor for tensor in tensors if external_data.uses_external_data(tensor)]
    total = path.stat().st_size
    for tensor in external:
        where = external_data.ExternalDataInfo(tensor)
        file = path.parent / where.location
        if not Path(realpath(file)).is_relative_to(realpath(path.parent)):
            raise ValueError(f"{where.location} is outside the model's folder.")
        if not file.is_file():
            raise ValueError(f"{where.location} is missing.")
        if is_lfs_pointer(file):
            raise QuadringError(f"its external data, {where.location}, {LFS_ADVICE}")
        total += where.length or max(0, file.stat().st_size - (where.offset or 0))
    check_bytes(total)
    for tensor in external:
        external_data.load_external_data_for_tensor(tensor, str(path.parent))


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
