"""A pyuvm register model that is built from a list of registers."""

from collections.abc import Iterable, Mapping

from pyuvm import (
    uvm_access_e,
    uvm_endianness_e,
    uvm_reg,
    uvm_reg_adapter,
    uvm_reg_block,
    uvm_reg_bus_op,
    uvm_reg_field,
    uvm_sequencer,
    uvm_status_e,
)

from quadring.spec.layout import Field
from quadring.spec.registers import Register
from quadring_dv.agents.axi_lite_monitor import AxiResponse
from quadring_dv.agents.sequences import StreamItem
from quadring_dv.tb.checks import check
from quadring_dv.tb.values import Beat


class RegisterModel(uvm_reg_block):
    """Mirrors 32-bit registers. `model[name]` is the expected value, and may be assigned.

    `by_name` has pyuvm's own registers.

    Args:
        registers: The registers, as a list or by name.
        sequencer: That of an `AxiLiteMaster`, or of any other bus together with an `adapter`.
        adapter: pyuvm's adapter for that other bus.
        **resets: The reset values that depend on parameters, by register.

    Example:
        ```python
        # In build_phase:
        limit = Register("LIMIT", 0x4, Access.READ_WRITE, "Where the count wraps", reset=100)
        self.model = RegisterModel([limit], AxiLiteMaster("s_axi", self).sequencer)
        # In stimulus:
        await self.env.model.write("LIMIT", 9)
        await self.env.model.check("LIMIT")
        ```
    """

    def __init__(
        self,
        registers: Mapping[str, Register] | Iterable[Register],
        sequencer: uvm_sequencer,
        adapter: uvm_reg_adapter | None = None,
        **resets: int,
    ) -> None:
        super().__init__("registers")
        self.map = self.create_map("map", 0, 4, uvm_endianness_e.UVM_LITTLE_ENDIAN)
        self.set_default_map(self.map)
        self.by_name: dict[str, uvm_reg] = {}
        named = registers if isinstance(registers, Mapping) else {r.name: r for r in registers}
        for name, spec in named.items():
            register = self.by_name[name] = uvm_reg(name, 32)
            register.configure(self)
            fields = spec.fields.placed() if spec.fields else [(0, Field("value", 32, spec.doc))]
            for position, field in fields:
                reset = (resets.get(name, spec.reset) >> position) % (1 << field.width)
                uvm_reg_field(field.name).configure(
                    register,
                    field.width,
                    position,
                    spec.access.value,
                    False,
                    reset,
                    True,
                    False,
                    False,
                )
            self.map.add_reg(register, spec.offset)
        self.lock_model()
        self.map.set_sequencer(sequencer, adapter or _AxiLiteAdapter("adapter"))
        self.map.set_auto_predict(True)
        self.reset()

    def __getitem__(self, name: str) -> int:
        return int(self.by_name[name].get_mirrored_value())

    def __setitem__(self, name: str, value: int) -> None:
        self.by_name[name].predict(value)

    async def write(self, name: str, value: int) -> None:
        """The mirror follows the register's kind of access. A refused write fails the test."""
        check(await self.by_name[name].write(value), uvm_status_e.UVM_IS_OK, f"write of {name}")

    async def check(self, *names: str) -> None:
        """Reads each register, and compares all its bits with the mirror."""
        # pyuvm's own `mirror` compares only the fields, and returns OK on a mismatch.
        for name in names:
            expected = self[name]
            check(await self.by_name[name].read(), (uvm_status_e.UVM_IS_OK, expected), name)


class _AxiLiteAdapter(uvm_reg_adapter):
    def reg2bus(self, rw: uvm_reg_bus_op) -> StreamItem:
        write = rw.kind == uvm_access_e.UVM_WRITE
        return StreamItem(value=Beat(write=write, address=rw.addr, data=rw.data))

    def bus2reg(self, bus_item: StreamItem, rw: uvm_reg_bus_op) -> None:
        is_okay = bus_item.value.response == AxiResponse.OKAY
        rw.status = uvm_status_e.UVM_IS_OK if is_okay else uvm_status_e.UVM_NOT_OK
        rw.data = bus_item.value.data
