"""Checks what an engine writes for each UOP against the machine model."""

from collections import deque
from collections.abc import Callable
from typing import Any

from pyuvm import uvm_analysis_port, uvm_component

from quadring.bundle.constants import phase_side
from quadring.run.model.compute import compute_band
from quadring.run.model.kernels import attend_band, attention_weights
from quadring.run.model.memory import DieMemory
from quadring.spec.kernels import decode_uop
from quadring.spec.uop import Opcode
from quadring_dv import Beat, CheckError, Clocked, Env, Memory, WritePort
from quadring_dv.benches._shared.sram_workspace import band_writes
from quadring_dv.benches._shared.write_permit import WritePermit

Writes = list[dict[str, int]]
LONGEST_SILENCE = 2000  # cycles in which an engine with work asks for nothing


class OpenUop:
    def __init__(self, word: int, frame: int) -> None:
        fields = decode_uop(word)
        self.opcode: Opcode = fields["opcode"]
        self.body: dict[str, Any] = fields["body"]
        self.frame, self.rows = frame, range(fields["row"], fields["row"] + fields["rows"])
        self.writes: Writes = []

    def __str__(self) -> str:
        return f"{self.opcode.name} of rows {self.rows.start}:{self.rows.stop}, frame {self.frame}"


def compute_writes(memory: DieMemory, uop: OpenUop) -> Writes:
    """Attention writes each head's weights to its workspace, and then that head's result."""
    body, band = uop.body, (uop.frame, uop.rows)
    output = memory.descriptors[body["destination"]]
    if uop.opcode != Opcode.ATTENTION:
        pixels = compute_band(memory, uop.opcode, body, *band)
        return band_writes(output, *band, pixels, phase_side(uop.opcode, output))
    result = band_writes(output, *band, attend_band(memory, body, *band))
    if body["product"]:
        return result
    share = len(result) // body["heads"]
    workspace, writes = memory.descriptors[body["source"] + 3], []
    for head, weights in enumerate(attention_weights(memory, body, *band)):
        writes += band_writes(workspace, *band, weights.reshape(len(uop.rows), -1))
        writes += result[head * share :][:share]
    return writes


class UopWrites(uvm_component, Clocked):
    """Follows `issue_*`, `write_*` and `done_o`. UOPs complete in order, after their last write.

    `predict` is asked when a UOP completes, since only then has it read all its operands.
    """

    def __init__(
        self, name: str, parent: Env, memory: Memory, predict: Callable[[OpenUop], Writes]
    ) -> None:
        super().__init__(name, parent)
        self._env, self._predict = parent, predict
        self.open: deque[OpenUop] = deque()
        self.completed = uvm_analysis_port("completed", self)
        """Gives the list of each UOP's writes."""
        # Attached before the port, so that a write in the cycle of a pulse counts as after it.
        parent.clock.attach(self)
        self.permit = WritePermit(parent)
        self.port = WritePort("write", parent, memory)
        self.port.observe(self._take_write)

    def on_reset(self) -> None:
        self.open.clear()
        self._silence = 0

    def backlog(self) -> str | None:
        return f"{self._env.message_prefix}{self.open[0]} has not completed" if self.open else None

    def sample(self) -> None:
        pins = self._env.pins
        if pins.done_o:
            self._env.check(bool(self.open), True, "a UOP is open for done_o")
            uop = self.open.popleft()
            expected = self._predict(uop)
            self._env.check(uop.writes, expected, f"{uop}: writes")
            self.completed.write(uop.writes)
        if pins.issue_valid_i and pins.issue_ready_o:
            self.open.append(OpenUop(pins.head_uop_i, pins.head_frame_i))
        is_silent = self.open and not (pins.read_req_o or pins.write_req_o or pins.lookup_valid_o)
        self._silence = self._silence + 1 if is_silent else 0
        if self._silence > LONGEST_SILENCE:
            raise CheckError(f"{self.open[0]} has asked for nothing in {LONGEST_SILENCE} cycles")

    def _take_write(self, write: Beat) -> None:
        self._env.check(bool(self.open), True, "a UOP is open for the write")
        self.open[0].writes.append(write)
