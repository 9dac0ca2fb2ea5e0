"""A pyuvm register model that is built from the spec, and its way onto the request stream."""

from collections.abc import Mapping

from pyuvm import (
    uvm_access_e,
    uvm_component,
    uvm_driver,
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
from quadring.spec.registers import HOST_REQUEST, HOST_RESPONSE, Register
from quadring_dv import StreamItem, StreamSink, StreamSource
from quadring_dv.benches._shared.stress import runs_from, transfer_cycles
from quadring_dv.tb.checks import check


class RegisterModel(uvm_reg_block):
    """`resets` gives the values that depend on parameters."""

    def __init__(
        self, registers: Mapping[str, Register], sequencer: uvm_sequencer, **resets: int
    ) -> None:
        super().__init__("registers")
        self.map = self.create_map("map", 0, 4, uvm_endianness_e.UVM_LITTLE_ENDIAN)
        self.set_default_map(self.map)
        self.by_name: dict[str, uvm_reg] = {}
        for name, spec in registers.items():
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
        self.map.set_sequencer(sequencer, _Adapter("adapter"))
        self.map.set_auto_predict(True)

    def __getitem__(self, name: str) -> int:
        return int(self.by_name[name].get_mirrored_value())

    def __setitem__(self, name: str, value: int) -> None:
        self.by_name[name].predict(value)

    async def check(self, *names: str) -> None:
        """pyuvm's own `mirror` compares only the fields, and returns OK on a mismatch."""
        for name in names:
            expected = self[name]
            check(await self.by_name[name].read(), (uvm_status_e.UVM_IS_OK, expected), name)


class HostPort(uvm_driver):
    """Sends each sequence item's `host_request`, and replaces it with the `host_response`."""

    def __init__(self, name: str, parent: uvm_component) -> None:
        super().__init__(name, parent)
        self.sequencer = uvm_sequencer("sequencer", self)
        self.requests = StreamSource("request", self)
        self.responses = StreamSink("response", self)

    def connect_phase(self) -> None:
        self.seq_item_port.connect(self.sequencer.seq_item_export)

    async def exchange(self, requests: list[int]) -> list[int]:
        """Sends requests without waiting for each response."""
        self.requests.queue(requests)
        return await self.responses.receive(len(requests))

    async def check_pace(self, requests: list[int], responses: list[int]) -> None:
        """At full speed: a stalled response holds up the next request, then one goes a cycle."""
        before, cycles = self.requests.monitor.count, transfer_cycles(self.responses)
        with self.responses.stalled():
            self.requests.queue(requests)
            await self.requests.clock.cycles(5)
            check(self.requests.monitor.count - before, 1, "requests taken during the stall")
        check(await self.responses.receive(len(requests)), responses, "responses")
        check(cycles, runs_from(cycles[0], [len(requests)]), "cycles of the responses")

    async def run_phase(self) -> None:
        while True:
            item = await self.seq_item_port.get_next_item()
            (item.value,) = await self.exchange([item.value])
            self.seq_item_port.item_done()


class _Adapter(uvm_reg_adapter):
    def reg2bus(self, rw: uvm_reg_bus_op) -> StreamItem:
        write = rw.kind == uvm_access_e.UVM_WRITE
        return StreamItem(value=HOST_REQUEST.pack(write=write, offset=rw.addr, data=rw.data))

    def bus2reg(self, bus_item: StreamItem, rw: uvm_reg_bus_op) -> None:
        response = HOST_RESPONSE.unpack(bus_item.value)
        rw.status = uvm_status_e.UVM_NOT_OK if response["error"] else uvm_status_e.UVM_IS_OK
        if rw.kind == uvm_access_e.UVM_READ:
            rw.data = response["data"]
