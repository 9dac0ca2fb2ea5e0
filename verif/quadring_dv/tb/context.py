"""The state of the one test that a simulator process runs."""

from dataclasses import dataclass, field
from random import Random

from quadring_dv.tb.bench import Bench


@dataclass
class Context:
    name: str = ""
    bench: Bench = field(default_factory=Bench)
    seed: str = ""
    counts_toggles: bool = False
    checks: int = 0
    """Comparisons that have passed. A test that ends with none fails."""
    transfers: int = 0
    """What all the agents have moved, which tells a slow test from a stuck one."""
    usual_ns: float | None = None
    """How long the test takes on sound RTL, when it runs against a mutant."""

    def rng(self, owner: str) -> Random:
        """Each owner has its own stream, so a new agent does not change the others' stimulus."""
        return Random(f"{self.seed}/{owner}")


context = Context()
