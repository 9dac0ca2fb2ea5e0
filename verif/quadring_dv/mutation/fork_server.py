"""What cocotb runs in place of one test: it forks the simulator at time zero for each trial."""

from quadring_dv.sim.forks import serve
from quadring_dv.sim.simulation import run_job

__all__ = ["run_job"]  # cocotb runs the tests that it finds here

serve()
