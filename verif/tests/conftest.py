import shutil

import pytest
from runner_harness import FAULTY, SIGNED_OFF, Runner


@pytest.fixture
def regress(tmp_path_factory):
    """A runner whose builds are shared with other tests, and whose reports are not."""
    build = tmp_path_factory.getbasetemp() / "regression"
    for folder in ("reports", "runs", "mutation/icarus", "mutation/verilator"):
        shutil.rmtree(build / folder, ignore_errors=True)
    return Runner(build)


@pytest.fixture
def counter(tmp_path):
    """A copy of the counter and its bench that a test may edit."""
    return shutil.copytree(FAULTY / "counter", tmp_path / "counter")


@pytest.fixture
def signed_off(tmp_path):
    """A copy of the folder of benches that meets its targets, which a test may edit."""
    return shutil.copytree(SIGNED_OFF, tmp_path / "benches")
