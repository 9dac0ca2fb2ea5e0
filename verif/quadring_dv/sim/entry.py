"""What cocotb imports in each simulator. It runs the tests that it finds here."""

from quadring_dv.sim.simulation import tests_of_job

globals().update(tests_of_job())
