"""What the external memory should hold, so that each fetch can be checked when it completes."""

from typing import Any

import numpy as np

from quadring.bundle import Bundle
from quadring.bundle.external import external_words, sram_words
from quadring.run.model import UopRun
from quadring.spec.machine import LANES

_NONE = -1


class ExpectedMemory:
    """The bundle's image, and what the SRAMs held for each spill as it issued."""

    def __init__(self, bundle: Bundle) -> None:
        image = np.frombuffer(bundle.external_image, np.int8).reshape(-1, LANES)
        self.image_words = len(image)
        self._words = np.zeros((bundle.external_words, LANES), np.int8)
        self._words[: len(image)] = image
        self._spills = np.full((bundle.external_words, len(UopRun._fields)), _NONE, np.int32)

    def spill(self, run: UopRun, body: dict[str, Any], sram: np.ndarray) -> None:
        self._words[external_words(body)] = sram[sram_words(body)]
        self._spills[external_words(body)] = run

    def first_wrong(
        self, body: dict[str, Any], sram: np.ndarray, is_fresh: np.ndarray
    ) -> tuple[str, UopRun | None] | None:
        """A fetched byte with both values, and its spill if it has one.

        `is_fresh` says of each SRAM word whether it was written after the fetch issued.
        """
        inner, outer = sram_words(body).T.ravel(), external_words(body).T.ravel()
        wrong = np.argwhere((sram[inner] != self._words[outer]) | ~is_fresh[inner, None])
        if not len(wrong):
            return None
        word, byte = wrong[0].tolist()
        got = sram[inner[word], byte] if is_fresh[inner[word]] else "nothing"
        text = (
            f"byte {byte} of external word {outer[word]:,} arrived as {got}, "
            f"and should be {self._words[outer[word], byte]}"
        )
        spill = UopRun(*self._spills[outer[word]].tolist())
        return text, None if spill.die == _NONE else spill
