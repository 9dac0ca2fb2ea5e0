"""What a simulator process tells the runner about its test."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from quadring_dv.results.jobs import OUTCOME_FILE
from quadring_dv.results.status import Status


@dataclass
class Outcome:
    status: Status | None = None
    """None until the test has a verdict."""
    message: str = ""
    time_ns: float | None = None
    steps_per_ns: float = 1000
    """The unit in which the simulator prints times."""
    checks: int = 0
    expects_stop: bool = False
    """Whether the test passed by expecting the design to stop the simulation."""
    lacks_predecessors: bool = False
    """Whether cocotb's own flow would have run tests before this one that did not run here."""
    wants_trace: bool = False
    """Whether a second run, which watches more closely, could say why it failed."""
    scoreboards: dict[str, bool] = field(default_factory=dict)
    functional: dict[str, dict[str, int]] = field(default_factory=dict)
    fsm: list[dict[str, Any]] = field(default_factory=list)

    def save(self, folder: Path) -> None:
        (folder / OUTCOME_FILE).write_text(json.dumps(asdict(self)))

    @classmethod
    def load(cls, folder: Path) -> Self:
        """A simulator that died may have left none, or half of one."""
        try:
            outcome = cls(**json.loads((folder / OUTCOME_FILE).read_text()))
        except (OSError, ValueError):
            return cls()
        outcome.status = outcome.status and Status(outcome.status)
        return outcome
