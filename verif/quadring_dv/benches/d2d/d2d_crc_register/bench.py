"""The masks are right for either bit order, and for words narrower and wider than the CRC."""

from quadring_dv import Bench, Config
from quadring_dv.benches._shared.crc_tests import RandomMessages

__all__ = ["RandomMessages"]

BENCH = Bench(
    configs=[
        Config(Width=16, Polynomial=0x1021, Initial=0x1D0F, Reflected=0, Bytes=1),
        Config(Width=16, Polynomial=0x8005, Initial=0x00FF, Reflected=1, Bytes=5),
    ]
)
