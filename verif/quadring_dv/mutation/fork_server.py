"""What cocotb runs in place of one test: it forks the simulator at time zero for each trial."""

from quadring_dv.forks import serve
from quadring_dv.simulation import run_job

__all__ = ["run_job"]  # cocotb runs the tests that it finds here

serve()
