"""The state of the one test that a simulator process runs."""

from dataclasses import dataclass, field
from random import Random
from typing import Any

from quadring_dv.tb.bench import Bench, Value
from quadring_dv.tb.ports import Ports


@dataclass
class Context:
    name: str = ""
    bench: Bench = field(default_factory=Bench)
    seed: str = ""
    ports: dict[str, Ports] = field(default_factory=dict)
    """Those of the top, under the empty path, and those of each instance that is probed."""
    parameters: dict[str, Value] = field(default_factory=dict)
    """The top's, as it was built."""
    instance_parameters: dict[str, dict[str, Value]] = field(default_factory=dict)
    """Those of each instance that is probed."""
    instance_modules: dict[str, str] = field(default_factory=dict)
    is_wrapped: bool = False
    """Whether cocotb's top is a generated wrapper around the bench's."""
    counts_toggles: bool = False
    checks: int = 0
    """Comparisons that have passed. A test that ends with none fails."""
    transfers: int = 0
    """What all the agents have moved, which tells a slow test from a stuck one."""
    scoreboards: list[Any] = field(default_factory=list)
    """All that were made, even those outside the test's hierarchy."""
    transcripts: list[Any] = field(default_factory=list)
    is_verbose: bool = False
    """Whether every transfer goes into the log."""
    can_trace: bool = False
    is_tracing: bool = False
    usual_ns: float | None = None
    """How long the test takes on sound RTL, when it runs against a mutant."""

    @property
    def top_ports(self) -> Ports:
        return self.ports.get("", {})

    def probed_ports(self, instance: str) -> Ports:
        """Those of the top for the empty path."""
        if instance and instance not in self.ports:
            raise AttributeError(f"{instance} is not an instance that the bench's `probes` name")
        return self.ports.get(instance, {})

    def rng(self, owner: str) -> Random:
        return Random(f"{self.seed}/{owner}")


context = Context()


def rng_for(owner: str) -> Random:
    """Returns a seeded generator for `owner` alone, so a new one changes nobody else's stimulus.

    Example:
        ```python
        noise = rng_for("noise").getrandbits(8)
        ```
    """
    return context.rng(owner)
