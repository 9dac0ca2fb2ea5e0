"""What cocotb imports in each simulator. It runs the tests that it finds here."""

import gc

from quadring_dv.sim.simulation import tests_of_job

gc.freeze()  # or collecting the libraries at exit takes longer than most tests
globals().update(tests_of_job())
