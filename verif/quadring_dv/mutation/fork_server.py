"""What cocotb runs in place of one test: it forks the simulator at time zero for each trial."""

from quadring_dv.sim.forks import serve
from quadring_dv.sim.simulation import tests_of_job

serve()
globals().update(tests_of_job())
