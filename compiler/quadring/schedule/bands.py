"""How tall the bands of a layer are."""

from dataclasses import dataclass
from math import ceil

from quadring.lower import Operation, Stored


@dataclass(frozen=True)
class Banding:
    """More waves need less SRAM and more UOPs."""

    waves: int = 32
    least_pixels: int = 32  # fewer, and the array waits for its weights
    least_cycles: int = 1024  # fewer, and filling the pipeline shows

    def band_limits(self, operation: Operation) -> tuple[int, int]:
        """The upper one spreads the rows that the halos held back over several last waves."""
        output, (fewest, most) = operation.output, operation.band_limits
        rows_for_cycles = ceil(self.least_cycles * output.height / operation.frame_cycles())
        least = max(ceil(self.least_pixels / output.width), rows_for_cycles, fewest)
        least += -least % operation.row_multiple
        return min(least, most), min(2 * max(least, self.wave_rows(output)), most)

    def wave_rows(self, stored: Stored) -> int:
        return ceil(stored.height / self.waves)
