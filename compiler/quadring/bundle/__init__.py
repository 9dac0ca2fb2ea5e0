"""The compiler's product: what each die loads, and a manifest that explains it."""

from typing import TYPE_CHECKING

from quadring.bundle.contents import Bundle, DieImage, StreamTensor
from quadring.lazy import on_first_use

if TYPE_CHECKING:
    from quadring.bundle.storage import read_bundle, write_bundle
else:
    __getattr__ = on_first_use(__name__, read_bundle="storage", write_bundle="storage")

__all__ = ["Bundle", "DieImage", "StreamTensor", "read_bundle", "write_bundle"]
