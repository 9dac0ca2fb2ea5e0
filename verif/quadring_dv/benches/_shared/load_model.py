"""What the host's loads should do, for the loader's and the register file's benches."""

from random import Random

from quadring.spec.crc import crc32c
from quadring.spec.machine import BANKS
from quadring.spec.registers import LOAD_ENTRY_BITS, LOAD_POINTER, LoadTarget
from quadring_dv import BOOL, Beat, Covergroup, Env, Scoreboard, StreamSink

SMALL_MEMORIES = {"BankDepth": 3, "UopDepth": 5, "Descriptors": 7, "OasmWords": 11}


class LoadModel:
    """Follows the pointer and the CRC, and expects each finished entry on the `load` port."""

    def __init__(self, env: Env) -> None:
        self.sizes = {
            LoadTarget.SRAM: BANKS * env.parameter("BankDepth"),
            LoadTarget.UOP: env.parameter("UopDepth"),
            LoadTarget.DESCRIPTOR: env.parameter("Descriptors"),
            LoadTarget.OASM: env.parameter("OasmWords"),
        }
        self._entries = Scoreboard("entries", env)
        StreamSink("load", env, fields=["target", "entry", "data"]).observe(self._entries.actual)
        self._cover = Covergroup("loads", env, target=LoadTarget, fills=BOOL, abandoned=BOOL)
        self._cover.cross("target", "fills")
        self._partial = b""
        self.point(0)

    @property
    def pointer(self) -> int:
        return LOAD_POINTER.pack(target=self._target, entry=self._entry)

    @property
    def in_range(self) -> bool:
        return self._entry < self.sizes[self._target]

    @property
    def crc(self) -> int:
        return crc32c(self._loaded)

    def random_pointer(self, rng: Random) -> int:
        """Often close to the memory's end, and sometimes beyond it."""
        target = rng.choice(list(LoadTarget))
        size, highest = self.sizes[target], LOAD_POINTER["entry"].limits[1]
        entry = rng.choice((0, rng.randrange(size), size - 2, size - 1, rng.randint(size, highest)))
        return LOAD_POINTER.pack(target=target, entry=entry)

    def point(self, pointer: int) -> None:
        self._cover.sample(abandoned=bool(self._partial))
        fields = LOAD_POINTER.unpack(pointer)
        self._target, self._entry = LoadTarget(fields["target"]), int(fields["entry"])
        self._loaded = self._partial = b""

    def load(self, word: int) -> None:
        self._loaded += word.to_bytes(4, "little")
        self._partial += self._loaded[-4:]
        if 8 * len(self._partial) == LOAD_ENTRY_BITS[self._target]:
            data = int.from_bytes(self._partial, "little")
            self._entries.expect(Beat(target=self._target, entry=self._entry, data=data))
            self._entry += 1
            self._partial = b""
            self._cover.sample(target=self._target, fills=not self.in_range)
