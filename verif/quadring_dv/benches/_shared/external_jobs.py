"""Random fetches, spills and bursts, and the words that the spec says they move."""

from collections.abc import Mapping
from random import Random

from quadring.spec.external import BURST, BURST_WORDS, PAGE_WORDS
from quadring.spec.machine import ADDRESS_BITS, EXTERNAL_ADDRESS_BITS

Job = dict[str, int]


def runs_of(job: Mapping[str, int]) -> list[list[tuple[int, int]]]:
    """For each plane, the SRAM address and the external address of each word."""
    size = job["plane_words"]
    return [
        [
            (
                job["base"] + plane * size + (job["offset"] + word) % size,
                job["address"] + plane * job["stride"] + word,
            )
            for word in range(job["words"])
        ]
        for plane in range(job["planes"])
    ]


def words_of(job: Mapping[str, int]) -> list[tuple[int, int]]:
    return [pair for run in runs_of(job) for pair in run]


def random_job(rng: Random, sram: range, external: range) -> Job:
    """Within these words, of which each needs a thousand. No word is moved twice."""
    planes, words = rng.choice([1, 1, 2, 3]), rng.choice([1, 7, 16, 17, rng.randint(1, 70)])
    plane_words = words + rng.choice([0, 1, rng.randrange(200)])
    stride = words + rng.choice([0, rng.randrange(200)])
    last_start = external.stop - (planes - 1) * stride - words
    address = rng.randint(external.start, last_start)
    if rng.random() < 0.3:  # shortly before a page's end
        address = min(address // PAGE_WORDS * PAGE_WORDS + PAGE_WORDS - 3, last_start)
    return {
        "base": rng.randint(sram.start, sram.stop - planes * plane_words),
        "plane_words": plane_words,
        "offset": rng.choice([0, plane_words - 1, rng.randrange(plane_words)]),
        "words": words,
        "planes": planes,
        "address": max(address, external.start),
        "stride": stride,
    }


def random_burst(rng: Random, words: int | None = None) -> int:
    words = words or rng.choice([1, 2, BURST_WORDS, rng.randint(1, BURST_WORDS)])
    block = rng.getrandbits(EXTERNAL_ADDRESS_BITS) // BURST_WORDS * BURST_WORDS
    return BURST.pack(
        sram=rng.randrange((1 << ADDRESS_BITS) - BURST_WORDS),
        external=block + rng.randint(0, BURST_WORDS - words),
        length=words - 1,
        last=rng.getrandbits(1),
    )
