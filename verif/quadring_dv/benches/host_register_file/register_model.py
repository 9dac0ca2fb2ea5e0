"""A pyuvm register model of one die, built from the spec, and its way onto the request stream."""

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
from quadring.spec.registers import HOST_REQUEST, HOST_RESPONSE, REGISTERS
from quadring_dv import StreamItem, StreamSink, StreamSource


class DieRegisters(uvm_reg_block):
    """Every register of the spec, resetting to zero unless `resets` names it."""

    def __init__(self, sequencer: uvm_sequencer, resets: dict[str, int]) -> None:
        super().__init__("registers")
        self.map = self.create_map("map", 0, 4, uvm_endianness_e.UVM_LITTLE_ENDIAN)
        self.set_default_map(self.map)
        self.by_name: dict[str, uvm_reg] = {}
        for name, spec in REGISTERS.items():
            register = self.by_name[name] = uvm_reg(name, 32)
            register.configure(self)
            fields = spec.fields.placed() if spec.fields else [(0, Field("value", 32, spec.doc))]
            for position, field in fields:
                reset = (resets.get(name, 0) >> position) % (1 << field.width)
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
