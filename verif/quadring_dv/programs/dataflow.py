"""The tensors of a program, and the transfers that bring each to where it is needed."""

from collections.abc import Callable
from random import Random

from quadring.spec.machine import FOLD_PAIRS, PATCH_GROUPS
from quadring.spec.uop import Opcode
from quadring_dv.programs.draft import Access, Job, Ring, Size, Task, View
from quadring_dv.programs.draws import chance, pieces

MOST_BANDS = 4
MOST_REUSED_WORDS = 600  # a larger tensor is read only by the operation that it was made for


class Dataflow:
    """Whatever is computed goes to the host, so the results show every value."""

    def __init__(self, rng: Random, dies: int) -> None:
        self.rng, self.dies = rng, dies
        self.jobs: list[Job] = []
        self._copies: dict[Ring, dict[int, Ring]] = {}  # of each tensor, by die

    def bands(self, height: int) -> list[range]:
        """Now and then not from the top down."""
        bands = pieces(self.rng, height, MOST_BANDS)
        if chance(self.rng, 0.15):
            self.rng.shuffle(bands)
        return bands

    def tensor(self, die: int, size: Size, opcode: Opcode) -> Ring:
        ring = Ring(die, die, size, f"{opcode.name.lower()}{len(self._copies)}")
        self._copies[ring] = {die: ring}
        return ring

    def operand(self, die: int, size: Size, suits: Callable[[Size], bool] | None = None) -> Ring:
        """A copy on `die` of a tensor that `suits`, or else of a new input of this size."""
        suits = suits or size.__eq__
        known = [
            ring
            for ring in self._copies
            if suits(ring.size)
            and ring.size.wide == size.wide
            and ring.size.height * ring.row_words * ring.size.groups <= MOST_REUSED_WORDS
        ]
        reuses = known and chance(self.rng, 0.7)
        return self._copy(self.rng.choice(known[-3:]) if reuses else self._input(size), die)

    def view(self, ring: Ring, groups: int, upsample: int = 0) -> View:
        """Of any run of that many groups, with any zero point."""
        first = self.rng.randint(0, ring.size.groups - groups)
        zero_point = self.rng.choice([-128, 0, 127, *self.rng.sample(range(-128, 128), 3)])
        return View(ring, range(first, first + groups), zero_point, upsample)

    def finish(self, job: Job, result: Ring) -> None:
        self.jobs.append(job)
        self._output(result)

    def _input(self, size: Size) -> Ring:
        ring = self.tensor(0, size, Opcode.INPUT)
        is_narrow = not size.wide and size.width <= FOLD_PAIRS
        # The engine keeps one row for patches, and the bands of several inputs may interleave.
        is_first = not any(job[0].fields.get("patches") for job in self.jobs)
        patches = is_narrow and is_first and size.groups == PATCH_GROUPS and chance(self.rng, 0.4)
        views = {"descriptor": (View.whole(ring),)}
        job, bands = [], self.bands(size.height)
        for rows in sorted(bands, key=min) if patches else bands:
            fold = patches or (is_narrow and size.groups == 1 and chance(self.rng, 0.3))
            packed = fold and size.width % 2 == 0 and chance(self.rng, 0.5)
            fields = {"fold": int(fold), "packed": int(packed), "patches": int(patches)}
            writes = [Access(ring, rows)]
            job.append(Task.of(0, Opcode.INPUT, rows, fields=fields, views=views, writes=writes))
        self.jobs.append(job)
        if chance(self.rng, 0.2):
            self._output(ring)
        return ring

    def _copy(self, tensor: Ring, die: int) -> Ring:
        """Any die that has the tensor may pass it on, to several dies at once."""
        copies = self._copies[tensor]
        if die in copies:
            return copies[die]
        source = self.rng.choice(list(copies.values()))
        others = [d for d in range(self.dies) if d not in copies and chance(self.rng, 0.4)]
        made = {d: Ring(d, source.die, tensor.size, tensor.name) for d in sorted({die, *others})}
        copies |= made
        views = {
            "descriptor": (View.whole(source),),
            "remote_descriptor": tuple(map(View.whole, made.values())),
        }
        self.jobs.append(
            [
                Task.of(
                    source.die,
                    Opcode.SEND,
                    rows,
                    fields={"dies": sum(1 << each for each in made)},
                    views=views,
                    reads=[Access(source, rows)],
                    writes=[Access(copy, rows) for copy in made.values()],
                )
                for rows in self.bands(tensor.size.height)
            ]
        )
        return copies[die]

    def _output(self, tensor: Ring) -> None:
        ring = self._copy(tensor, self.dies - 1)
        views = {"descriptor": (View.whole(ring),)}
        self.jobs.append(
            [
                Task.of(ring.die, Opcode.OUTPUT, rows, views=views, reads=[Access(ring, rows)])
                for rows in pieces(self.rng, ring.size.height, MOST_BANDS)
            ]
        )
