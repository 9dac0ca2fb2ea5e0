"""How tall the bands of a layer are."""

from dataclasses import dataclass
from math import ceil, inf

from quadring.lower import Operation, Stored


@dataclass(frozen=True)
class Banding:
    """More waves need less SRAM and more UOPs."""

    waves: int = 32
    least_pixels: int = 32  # fewer, and the array waits for its weights
    least_cycles: int = 1024  # fewer, and filling the pipeline shows
    most_overhead: float = inf  # as a share of a layer's cycles, such as for rows read twice

    def band_limits(self, operation: Operation) -> tuple[int, int]:
        """The upper one spreads the rows that the halos held back over several last waves."""
        output, (fewest, most) = operation.output, operation.band_limits
        rows_for_cycles = ceil(self.least_cycles * output.height / operation.frame_cycles())
        least = max(ceil(self.least_pixels / output.width), rows_for_cycles, fewest)
        least += -least % operation.row_multiple
        allowed = (1 + self.most_overhead) * operation.cycles(output.height).feed / output.height
        heights = range(least, output.height, operation.row_multiple)
        least = next((n for n in heights if operation.cycles(n).feed <= allowed * n), output.height)
        return min(least, most), min(2 * max(least, self.wave_rows(output)), most)

    def wave_rows(self, stored: Stored) -> int:
        return ceil(stored.height / self.waves)
