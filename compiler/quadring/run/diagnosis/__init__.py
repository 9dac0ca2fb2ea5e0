"""Traces a wrong result or a hang of the RTL to one UOP, from what the dies are seen to do."""

from quadring.run.diagnosis.difference import Difference, Follower
from quadring.run.diagnosis.events import EVENT, EventKind
from quadring.run.diagnosis.hang import explain_hang

__all__ = ["EVENT", "Difference", "EventKind", "Follower", "explain_hang"]
