"""Transactions, and helpers that make and reshape their values."""

from collections.abc import Iterable
from random import Random
from typing import Any, SupportsInt


class Beat(dict[str, Any]):
    """The fields of one transfer. It is a dictionary whose keys also read as attributes.

    Example:
        ```python
        beat = Beat(data=7, last=1)
        assert beat.data == beat["data"] == 7
        ```
    """

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"no field {name} among {', '.join(self)}") from None


def random_word(rng: Random, width: int) -> int:
    """Draws `width` unsigned bits from `rng`: usually uniform, and one time in five a corner."""
    if rng.random() < 0.8:
        return rng.getrandbits(width)
    ones = (1 << width) - 1
    one_hot = 1 << rng.randrange(width)
    return rng.choice((0, ones, ones >> 1, ones ^ (ones >> 1), one_hot, ones ^ one_hot))


def random_words(rng: Random, count: int, width: int) -> list[int]:
    """Draws `count` values with `random_word`.

    Example:
        ```python
        # In stimulus:
        await self.env.source.send(random_words(self.rng, 20, 8))
        ```
    """
    return [random_word(rng, width) for _ in range(count)]


def to_signed(value: int, width: int) -> int:
    """Reads the low `width` bits of `value` as two's complement.

    Example:
        ```python
        assert to_signed(0xFF, 8) == -1
        ```
    """
    sign = 1 << (width - 1)
    return (value & (sign - 1)) - (value & sign)


def pack_lanes(lanes: Iterable[SupportsInt], width: int) -> int:
    """Joins signed or unsigned `lanes` of `width` bits into one vector, with lane 0 lowest.

    Example:
        ```python
        assert pack_lanes([1, -1], 8) == 0xFF01
        ```
    """
    vector = 0
    for index, lane in enumerate(map(int, lanes)):
        if not -(1 << (width - 1)) <= lane < 1 << width:
            raise ValueError(f"lane {index} is {lane}, which does not fit in {width} bits")
        vector |= (lane & ((1 << width) - 1)) << (index * width)
    return vector


def unpack_lanes(vector: int, count: int, width: int, *, signed: bool = False) -> list[int]:
    """Splits `vector` into `count` lanes of `width` bits, lowest first, which may be `signed`.

    Example:
        ```python
        assert unpack_lanes(0xFF01, 2, 8, signed=True) == [1, -1]
        ```
    """
    lanes = [(vector >> (index * width)) & ((1 << width) - 1) for index in range(count)]
    return [to_signed(lane, width) for lane in lanes] if signed else lanes
