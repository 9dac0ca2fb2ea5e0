"""The way from a register model onto the host's request stream."""

from pyuvm import (
    uvm_access_e,
    uvm_component,
    uvm_driver,
    uvm_reg_adapter,
    uvm_reg_bus_op,
    uvm_sequencer,
    uvm_status_e,
)

from quadring.spec.registers import HOST_REQUEST, HOST_RESPONSE
from quadring_dv import StreamItem, StreamSink, StreamSource, check, runs_from, transfer_cycles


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


class HostAdapter(uvm_reg_adapter):
    def reg2bus(self, rw: uvm_reg_bus_op) -> StreamItem:
        write = rw.kind == uvm_access_e.UVM_WRITE
        return StreamItem(value=HOST_REQUEST.pack(write=write, offset=rw.addr, data=rw.data))

    def bus2reg(self, bus_item: StreamItem, rw: uvm_reg_bus_op) -> None:
        response = HOST_RESPONSE.unpack(bus_item.value)
        rw.status = uvm_status_e.UVM_NOT_OK if response["error"] else uvm_status_e.UVM_IS_OK
        if rw.kind == uvm_access_e.UVM_READ:
            rw.data = response["data"]
