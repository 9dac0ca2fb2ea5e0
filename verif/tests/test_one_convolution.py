"""The manual's worked example: its output, and its drawing of the waveform, are real."""

import pywellen

from manual.blocks import read_page

PAGE = "docs/one-convolution.md"
SIGNALS = (
    *("tensor_tready_o", "compute.issue", "compute.beat_valid", "compute.sums_valid"),
    *("compute.done_o", "result_tvalid_o"),
)
ENGINE = "gen_die[0].die.u_compute.u_compute."
PERIOD_PS, CYCLES, CYCLES_PER_CHARACTER = 10_000, 310, 5


def levels_by_cycle(file):
    """From a little before the first pixel."""
    waves = pywellen.Waveform(str(file))
    signals = {
        name: waves[f"quadring_ring.{name.replace('compute.', ENGINE)}"].signal for name in SIGNALS
    }
    first = next(time for time, level in signals["tensor_tready_o"] if level == 1)
    times = [first + (cycle - CYCLES_PER_CHARACTER) * PERIOD_PS for cycle in range(CYCLES)]
    return {name: [signal.value_at(time) for time in times] for name, signal in signals.items()}


def drawn(levels):
    starts = range(0, CYCLES, CYCLES_PER_CHARACTER)
    axis = "".join(f"{cycle:<10}" for cycle in range(0, CYCLES, 10 * CYCLES_PER_CHARACTER))
    lines = [f"{'cycle':21}{axis}".rstrip()]
    for name, each in levels.items():
        marks = ("█" if 1 in each[at : at + CYCLES_PER_CHARACTER] else "_" for at in starts)
        lines.append(f"{name:20}{''.join(marks)}")
    return "\n".join(lines)


def test_the_page_shows_what_happens(regress, tmp_path):
    regress.follow(PAGE, tmp_path)
    (file,) = regress.build.glob("runs/*/tiny/*/*/dump.fst")
    levels = levels_by_cycle(file)
    assert drawn(levels) in read_page(PAGE), f"The page's drawing should be:\n{drawn(levels)}"
    assert (sum(levels["tensor_tready_o"]), sum(levels["result_tvalid_o"])) == (16, 32)
