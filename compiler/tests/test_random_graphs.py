"""Random graphs against onnxruntime. `QUADRING_GRAPHS=5000` tries more of them."""

import os

import numpy as np
import pytest
from front_end import check_contract, onnxruntime_runner, run_float, run_integer
from random_graphs import random_graph

import quadring
from quadring.errors import CompilerFault, QuadringError
from quadring.onnx_import import import_model
from quadring.quantize import quantize_model

GRAPHS = int(os.environ.get("QUADRING_GRAPHS", "120"))


def relative_error(got, wanted):
    """The worst over the outputs, each taken over all the frames."""
    errors = []
    for name in wanted[0]:
        one, other = (np.stack([frame[name] for frame in frames]) for frames in (got, wanted))
        assert one.shape == other.shape
        errors.append(np.linalg.norm(one - other) / (np.linalg.norm(other) + 1e-3))
    return np.max(errors)


def integer_error(seed, folder):
    """None for a graph that is refused. Every tenth also runs on the machine model."""
    network = random_graph(seed)
    path, calibration = network.write(folder)
    inputs = network.samples[:3, None]
    wanted = [*map(onnxruntime_runner(network.model), inputs)]
    try:
        imported = import_model(path)
    except QuadringError as error:
        assert not isinstance(error, CompilerFault) and "cannot run on the accel" in str(error)
        return None
    assert relative_error([run_float(imported, x) for x in inputs], wanted) < 1e-3
    model = quantize_model(imported, calibration=calibration, method="minmax", layer_errors=False)
    check_contract(model)
    rounded = [run_integer(model, x) for x in inputs]
    if seed % 10 == 0:
        compiled = quadring.compile(path, calibrate=calibration, method="minmax", dies=1)
        np.testing.assert_equal(
            [each.outputs for each in compiled.run(inputs[:, 0]).frames], rounded
        )
    return relative_error(rounded, wanted)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_graph_is_right_or_refused(tmp_path):
    errors = []
    for seed in range(GRAPHS):
        print(seed)  # the last one names a failure
        errors.append(integer_error(seed, tmp_path))
    accepted = [error for error in errors if error is not None]
    print(f"{len(accepted)} accepted; integer errors {np.percentile(accepted, [50, 99, 100])}")
    assert len(accepted) >= 0.88 * GRAPHS
    # A few graphs subtract values that are nearly equal, which 8 bits cannot serve.
    assert np.median(accepted) < 0.02 and np.mean(np.greater(accepted, 0.15)) < 0.003
