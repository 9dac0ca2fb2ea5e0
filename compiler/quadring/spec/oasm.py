"""The OASM instruction words and CSRs."""

from enum import IntEnum

from quadring.spec.layout import Layout

CONSTANTS: dict[str, tuple[int, str]] = {}
ENUMS: tuple[type[IntEnum], ...] = ()
LAYOUTS: tuple[Layout, ...] = ()
