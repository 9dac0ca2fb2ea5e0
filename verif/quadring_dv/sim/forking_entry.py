"""What cocotb imports under Icarus in place of `entry`, to run each test in a fork."""

from quadring_dv.sim.forks import serve
from quadring_dv.sim.simulation import tests_of_job

serve(children_shut_down=True)
globals().update(tests_of_job())
