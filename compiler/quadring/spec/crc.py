"""The machine's three CRCs, from crcmod's catalogue and so independent of the RTL's polynomials."""

from collections.abc import Callable

from crcmod.predefined import mkCrcFun

Crc = Callable[[bytes], int]

crc8: Crc = mkCrcFun("crc-8")
crc16: Crc = mkCrcFun("crc-ccitt-false")
crc32c: Crc = mkCrcFun("crc-32c")
