"""Streams whose payload is one struct port with the stream's own name, such as `flit_i`."""

from typing import TypeVar

from quadring_dv import StreamSink, StreamSource
from quadring_dv.signals import find_handle, lane_of

AgentT = TypeVar("AgentT", StreamSource, StreamSink)


def carrying(agent: AgentT, port: str, lane: int | None = None) -> AgentT:
    """Gives an agent that was made with `fields=[]` that port. Its items are then integers."""
    agent.bus.payload[port] = lane_of(find_handle(port), lane, len(agent.bus.valid.handle))
    return agent
