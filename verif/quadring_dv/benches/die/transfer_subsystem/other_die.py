"""Stands in for the other die of a pair, at the far end of both links."""

from dataclasses import replace
from typing import Any

from quadring.spec.layout import Layout
from quadring.spec.link import packets_of
from quadring.spec.packet import CREDIT_BITS, FLIT, FlitKind
from quadring.spec.wires import ACK, NUMBERED, REPLAY_FLITS, on_wires
from quadring_dv import ClockDomain, Env, Scoreboard
from quadring_dv.benches._shared.link_traffic import credit_code
from quadring_dv.benches._shared.retry_peers import FarReceiver, FarSender


class OtherDie:
    def __init__(self, env: Env, own_clock: ClockDomain, epoch: int) -> None:
        self._env, self._epoch = env, epoch
        self.sent = self._expected = self._taken = 0
        """Packets."""
        self._channel = 0
        self.die, self.is_dead = 1, False
        self._flits = Scoreboard("flits", env)
        self._receiver = FarReceiver(self._take, epoch)
        self._sender = FarSender(REPLAY_FLITS, epoch)
        env.clock.each_cycle(self._receive)
        own_clock.each_cycle(self._transmit)

    def expect(self, message: dict[str, Any], words: list[int]) -> None:
        for packet in packets_of(message, words, ring=2, source=1 - self.die):
            numbered = replace(packet, epoch=self._epoch, sequence_number=self._expected)
            self._flits.expect_all(FLIT.pack(**flit) for flit in numbered.flits())
            self._expected += 1
            self._channel = packet.route.vc

    def send(self, message: dict[str, Any], words: list[int]) -> None:
        """It does not count credits, so send no more than a channel's slots at once."""
        for packet in packets_of(message, words, ring=2, source=self.die):
            numbered = replace(packet, epoch=self._epoch, sequence_number=self.sent)
            self._sender.queue([FLIT.pack(**flit) for flit in numbered.flits()])
            self.sent += 1

    def _take(self, flit: int) -> None:
        self._flits.actual(flit)
        if FLIT.unpack(flit)["kind"] == FlitKind.TRAILER:
            self._taken += 1
            self._receiver.credits = credit_code(self._taken) << CREDIT_BITS * self._channel

    def _word_on(self, port: str, word: Layout) -> int | None:
        if self._env.signal(port).bits()[0] != "1":
            return None
        return int(getattr(self._env.pins, port) % (1 << word.width))

    def _receive(self) -> None:
        word = None if self.is_dead else self._word_on("next_forward_o", NUMBERED)
        self._env.pins.next_return_i = on_wires(self._receiver.step(word), ACK.width)

    def _transmit(self) -> None:
        word = self._sender.step(self._word_on("previous_return_o", ACK))
        self._env.pins.previous_forward_i = 0 if word is None else on_wires(word, NUMBERED.width)
