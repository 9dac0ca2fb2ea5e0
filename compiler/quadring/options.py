"""Everything that a compile can be told, in one object."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from quadring.dump import Dump, no_dump
from quadring.partition import GOALS, check_goal
from quadring.quantize import Preprocessing
from quadring.quantize.samples import CalibrationSource
from quadring.spec.external import ExternalPort
from quadring.spec.machine import Machine
from quadring.timing.release import Sequences


@dataclass(frozen=True, kw_only=True)
class CompileOptions:
    """`quadring.compile` explains those that a user can set."""

    input_shape: Sequence[int] | None = None
    outputs: Sequence[str] | None = None
    host_ops: bool = True

    calibration: CalibrationSource | None = None  # read twice, so not an iterator
    preprocessing: Preprocessing = field(default_factory=Preprocessing)
    takes_images: bool = True  # not so for a part of a model that reads what earlier steps made
    method: str = "auto"

    machine: Machine = field(default_factory=Machine)
    port: ExternalPort = field(default_factory=ExternalPort)
    level: int = 2
    goal: str = GOALS[0]
    sequences: Sequences | None = None

    dump: Dump = no_dump
    progress: bool = False

    def __post_init__(self) -> None:
        check_goal(self.goal)
