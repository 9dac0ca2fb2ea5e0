"""Searches for a plan that goes through external memory, for a model that the SRAM cannot hold."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from quadring.backend.planner import Plan, Planner
from quadring.partition import LEVELS, Partition
from quadring.partition.candidates import priced_split
from quadring.partition.residency import plan_streaming
from quadring.partition.splitting import choice_of
from quadring.schedule import Banding

# The cycles that it is worth to fetch one word less of weights, which decides between the splits.
PRICES = (0.5, 0.1, 2.0)
# Tried in turn: the share of the SRAM that the estimates may fill. The rest goes to gaps.
BUDGET_SHARES = (0.95, 0.85, 0.75, 0.6, 0.45, 0.25, 0.0)
# The share that one band's fetched and spilled rows may take: first, for want of SRAM, of UOPs.
BAND_SHARES = (1 / 10, 1 / 40, 1 / 5)
PLANS_PER_SPLIT = 2


class StreamingPlanner(Planner):
    """Only -O2 streams, and its plans are splits, whatever the goal."""

    def plan(self, level: int) -> Plan | None:
        if level < LEVELS[-1]:
            return super().plan(level)
        if level not in self._plans:
            splits = self._priced_splits()
            plans = (p for each in splits for p in islice(self._streamed(each), PLANS_PER_SPLIT))
            self._plans[level] = min(plans, key=self._cycles, default=None)
        return self._plans[level]

    def first_fit(self, level: int) -> Plan | None:
        if level < LEVELS[-1]:
            return super().first_fit(level)
        return next(self._streamed(next(self._priced_splits())), None)

    def _cycles(self, plan: Plan) -> int:
        return plan.schedule.prediction.latency if self.goal == "latency" else plan.interval

    def _priced_splits(self) -> Iterator[Partition]:
        seen = []
        for price in PRICES:
            partition = priced_split(self.network, self.machine, price)
            if (choice := choice_of(partition.subnets)) not in seen:
                seen.append(choice)
                yield partition

    def _streamed(self, partition: Partition) -> Iterator[Plan]:
        """Each keeps less in the SRAM than the one before."""
        words, banding = self.machine.sram_words, self._banding or Banding()
        usual, finer, coarser = BAND_SHARES
        for band_share in (usual, None):
            if band_share is None:
                is_short = self.nearest_miss(partition.level).resource == "bank_depth"
                band_share = finer if is_short else coarser
            fitted, before = False, None
            for share in BUDGET_SHARES:
                sizes = int(share * words), int(band_share * words)
                streaming = plan_streaming(
                    self.network, partition.shards, self.machine, self.port, *sizes
                )
                if before == (streaming.fetched, streaming.staying) and share and not fitted:
                    continue
                before = streaming.fetched, streaming.staying
                outcome = self._attempt(replace(partition, streaming=streaming), banding)
                if isinstance(outcome, Plan):
                    fitted = True
                    yield outcome
                elif outcome.resource != "bank_depth":
                    break  # keeping less takes still more UOPs and descriptors
            if fitted:
                return
