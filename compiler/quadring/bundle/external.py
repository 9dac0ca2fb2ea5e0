"""Fetches and spills, decoded: the words that they move, and the rules that they keep."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from quadring.spec.uop import Queue


def sram_words(body: dict[str, Any]) -> np.ndarray:
    """Addresses as `[word of the run, plane]`."""
    run = (body["offset"] + np.arange(body["words"])) % body["plane_words"]
    return body["base"] + np.add.outer(run, np.arange(body["planes"]) * body["plane_words"])


def external_words(body: dict[str, Any]) -> np.ndarray:
    """In the same order."""
    planes = np.arange(body["planes"]) * body["stride"]
    return body["address"] + np.add.outer(np.arange(body["words"]), planes)


def external_rules(
    uop: dict[str, Any], queue: Queue, image_words: int, words: int
) -> Iterator[tuple[bool, str]]:
    """The memory has `words`, of which the first `image_words` are constants."""
    body = uop["body"]
    yield min(body["words"], body["planes"], uop["rows"]) > 0, "it moves at least one word"
    yield body["words"] % uop["rows"] == 0, "it moves whole rows"
    yield (
        body["offset"] < body["plane_words"] and body["words"] <= body["plane_words"],
        "its run starts within a plane, and goes round it at most once",
    )
    yield body["planes"] == 1 or body["stride"] >= body["words"], "its planes lie apart"
    end = body["address"] + (body["planes"] - 1) * body["stride"] + body["words"]
    yield end <= words, "it stays within the bundle's external memory"
    if queue == Queue.SPILL:
        yield body["address"] >= image_words, "a spill leaves the constants alone"
    else:
        yield (
            body["address"] >= image_words or end <= image_words,
            "a fetch takes either constants or rows",
        )
