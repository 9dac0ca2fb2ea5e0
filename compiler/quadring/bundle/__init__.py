"""The compiler's product: what each die loads, and a manifest that explains it."""

from quadring.bundle.contents import Bundle, DieImage, StreamTensor
from quadring.bundle.storage import read_bundle, write_bundle

__all__ = ["Bundle", "DieImage", "StreamTensor", "read_bundle", "write_bundle"]
