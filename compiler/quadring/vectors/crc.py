"""Messages with their three CRCs."""

from random import Random
from typing import Any

from quadring.spec.crc import crc8, crc16, crc32c


def crc_cases() -> list[dict[str, Any]]:
    rng = Random("crc")
    messages = {
        "check string": b"123456789",
        "empty": b"",
        "32 zeros": bytes(32),
        "32 ones": b"\xff" * 32,
        "32 rising": bytes(range(32)),
        "32 falling": bytes(reversed(range(32))),
        "first bit of a word": b"\x01" + bytes(15),
        "last bit of a word": bytes(15) + b"\x80",
        **{f"{size} random": rng.randbytes(size) for size in (1, 15, 16, 30, 48, 240)},
    }
    return [
        {
            "name": name,
            "bytes": data.hex(),
            "crc8": f"{crc8(data):02x}",
            "crc16": f"{crc16(data):04x}",
            "crc32c": f"{crc32c(data):08x}",
        }
        for name, data in messages.items()
    ]
