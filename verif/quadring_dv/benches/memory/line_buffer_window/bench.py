"""Two cycles after a word enters, the taps show the words above it and to its left."""

from collections import deque
from itertools import product

from quadring.spec.machine import TILE_COLUMNS, TILE_ROWS
from quadring.spec.ram_access import RAM_REQUEST, RAM_RESPONSE, Ram
from quadring_dv import (
    BOOL,
    Bench,
    BenchTest,
    Config,
    Covergroup,
    Env,
    find_signal,
    random_word,
    random_words,
    reset_under_traffic,
)
from quadring_dv.benches._shared import ram_checks

BENCH = Bench(
    probes=ram_checks.PROBES, configs=[Config(Width=12, Depth=11), Config(Width=3, Depth=4)]
)
LATENCY = 2
TAPS = TILE_ROWS * TILE_COLUMNS


class WindowEnv(Env):
    def build_phase(self) -> None:
        self.width, self.depth = self.parameter("Width"), self.parameter("Depth")
        self.taps = [find_signal("taps_o", tap, TAPS) for tap in range(TAPS)]
        self.shown: dict[int, int] = {}
        """The taps that lie inside the image. They hold between words, and through a reset."""
        columns = {"fewest": 2, "some": range(3, self.depth), "most": self.depth}
        self.cover = Covergroup("image", self, columns=columns, gaps=BOOL)
        self.cover.cross("columns", "gaps")
        self.in_flight: deque[dict[int, int] | None] = deque([None] * LATENCY)
        self.clock.each_cycle(self.follow)

    def on_reset(self) -> None:
        self.shown = self.in_flight[1] or self.in_flight[0] or self.shown
        self.in_flight = deque([None] * LATENCY)
        self.entering: dict[int, int] | None = None
        self.pins.in_valid_i = 0

    def follow(self) -> None:
        self.shown = self.in_flight.popleft() or self.shown
        self.in_flight.append(self.entering)
        self.check({tap: self.taps[tap].read() for tap in self.shown}, self.shown, "taps_o")

    async def send_image(
        self, columns: int, gaps: bool, paired: bool = False, rows: int | None = None
    ) -> list[list[int]]:
        pins, rng = self.pins, self.rng
        image = [random_words(rng, columns, self.width) for _ in range(rows or rng.randint(4, 6))]
        for row, column in product(range(paired, len(image), 1 + paired), range(columns)):
            inside = product(range(min(row + 1, TILE_ROWS)), range(min(column + 1, TILE_COLUMNS)))
            self.entering = {TILE_COLUMNS * y + x: image[row - y][column - x] for y, x in inside}
            pins.in_valid_i, pins.in_row_start_i, pins.in_data_i = (
                1,
                column == 0,
                image[row][column],
            )
            pins.in_first_i = (row, column) == (paired, 0)
            upper = image[row - 1][column] if paired else random_word(rng, self.width)
            pins.in_paired_i, pins.in_upper_i = paired, upper
            await self.clock.cycles(1)
            self.entering = None
            pins.in_valid_i, pins.in_row_start_i = 0, rng.getrandbits(1)
            pins.in_data_i = pins.in_upper_i = random_word(rng, self.width)
            pins.in_paired_i = rng.getrandbits(1)
            await self.clock.cycles(rng.randrange(3) if gaps else 0)
        self.cover.sample(columns=columns, gaps=gaps)
        return image


class EveryWidth(BenchTest[WindowEnv]):
    """Images of every width follow one another, with and without gaps, and in pairs of rows."""

    async def stimulus(self) -> None:
        for gaps, columns in product((False, True), range(2, self.env.depth + 1)):
            for paired in False, True:
                await self.env.send_image(columns, gaps, paired)


class FirstRowReadsBack(BenchTest[WindowEnv]):
    """The host finds a first row's words in the RAM, with zeros above them in place of old rows."""

    async def stimulus(self) -> None:
        env, pins = self.env, self.pins
        await env.send_image(env.depth, gaps=False)
        (row,) = await env.send_image(env.depth, gaps=False, rows=1)
        await self.clock.cycles(LATENCY)
        for column, word in enumerate(row):
            for valid in 1, 0, 0:
                pointer = {"ram": Ram.LINE_BUFFER, "entry": column}
                pins.ram_i = RAM_REQUEST.pack(pointer=pointer, valid=valid)
                await self.clock.cycles(1)
            response = RAM_RESPONSE.unpack(pins.ram_o)
            self.check(response, {"found": 1, "data": word}, f"entry {column}")


class ResetUnderTraffic(BenchTest[WindowEnv]):
    """A word that is offered in reset never reaches the taps, and the next image is whole."""

    async def stimulus(self) -> None:
        await reset_under_traffic(self, self.traffic)
        resetting = self.start(self.reset(4))
        await self.clock.cycles(2)
        self.pins.in_valid_i = 1
        await self.clock.cycles(1)
        self.pins.in_valid_i = 0
        await resetting

    async def traffic(self) -> None:
        for _ in range(4):
            await self.env.send_image(self.rng.randint(2, self.env.depth), self.rng.random() < 0.5)


class DamagedRam(BenchTest[WindowEnv]):
    """Its RAM answers the host, and reports a damaged word and no other."""

    simulators = ("verilator",)

    async def stimulus(self) -> None:
        rams = ram_checks.rams_below("window")
        await ram_checks.ask_every_ram(self, rams)
        await ram_checks.check_rams(self, self.narrow_images, rams)

    async def narrow_images(self) -> None:
        for _ in range(3):
            await self.env.send_image(3, gaps=True)
