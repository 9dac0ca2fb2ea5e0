"""The word-wide CRC-32C agrees with crcmod in every cycle, and with the golden vectors."""

from quadring_dv.benches._shared.crc_tests import GoldenCrc32c, RandomMessages

__all__ = ["GoldenCrc32c", "RandomMessages"]
