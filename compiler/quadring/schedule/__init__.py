"""Decides what each die does and in which order: bands, rings, sync, addresses and UOPs."""

from quadring.schedule.bands import Banding
from quadring.schedule.passes import DoesNotFitError, Schedule, banded_loads, schedule

__all__ = ["Banding", "DoesNotFitError", "Schedule", "banded_loads", "schedule"]
