"""A stream from the design, together with its scoreboard."""

from typing import Unpack

from pyuvm import uvm_component

from quadring_dv import Scoreboard, StreamOptions, StreamSink


class CheckedSink(Scoreboard):
    def __init__(self, name: str, parent: uvm_component, **options: Unpack[StreamOptions]) -> None:
        super().__init__(f"{name}s", parent)
        self.sink = StreamSink(name, parent, **options)
        self.sink.observe(self.actual)


class SinkCheckedLater(CheckedSink):
    """Its items can be predicted only after they have come, so a reset may leave some unjudged."""

    def clear(self) -> None:
        self._early.clear()
        super().clear()
