"""What the sign-off found in a run: its waivers, its planned features and its shortfalls."""

from dataclasses import dataclass, field
from pathlib import Path

from quadring_dv.results.coverage import Score
from quadring_dv.results.jobs import base_name
from quadring_dv.results.status import FeatureStatus


@dataclass(frozen=True)
class Waiver:
    origin: Path
    module: str
    metrics: tuple[str, ...]
    category: str
    reason: str
    source: str = ""
    label: str = "*"


@dataclass(frozen=True)
class AppliedWaiver:
    waiver: Waiver
    points: int
    """How many points it fits, hit or not."""
    excused: int
    stale: str = ""
    """Why the waiver no longer fits the source, if it does not."""


@dataclass(frozen=True)
class Feature:
    name: str
    tests: tuple[str, ...]
    cover: tuple[str, ...]
    """Cover points, crosses and state registers, by name or glob."""

    def names(self, test: str) -> bool:
        """A parametrised test's name without its options stands for all of its cases."""
        return test in self.tests or base_name(test) in self.tests


@dataclass(frozen=True)
class JudgedFeature:
    bench: str
    feature: Feature
    status: FeatureStatus
    reason: str
    bins: Score


@dataclass
class Verdict:
    waivers: list[AppliedWaiver] = field(default_factory=list)
    features: list[JudgedFeature] = field(default_factory=list)
    shortfalls: list[str] = field(default_factory=list)
    """Each of these fails the run."""
    targets_held: bool = False
    """Whether the run was complete enough to be held to the coverage targets."""
