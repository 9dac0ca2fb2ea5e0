"""Compares the imported model with the user's ONNX file, tensor by tensor."""

from quadring.quantize.file_check.check import check_against_file
from quadring.quantize.file_check.probes import probe_inputs

__all__ = ["check_against_file", "probe_inputs"]
