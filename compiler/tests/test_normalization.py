"""InstanceNorm, GroupNorm, and sums and means over channels."""

import numpy as np
import pytest
from front_end import builder, check_against_onnxruntime, imported, quantized, run_integer

from quadring.errors import CompilerFault, QuadringError
from quadring.onnx_import.operators import normalization
from quadring.quantize.file_check import check_against_file


def check_on_dies(folder, b, y, tolerance):
    model = check_against_onnxruntime(folder, b.finish(y, samples=4), tolerance)
    assert not model.host_nodes


def affine(b, count):
    return b.rng.uniform(0.5, 1.5, count), b.rng.normal(0, 0.2, count)


def as_pytorch_exports_it(b, x):
    grouped = b.node("Reshape", x, [1, 4, -1])
    normal = b.node("InstanceNormalization", grouped, np.ones(4), np.zeros(4))
    scale, offset = (each.reshape(-1, 1, 1) for each in affine(b, x.channels))
    return b.node("Add", b.node("Mul", b.node("Reshape", normal, x.shape), scale), offset)


NORMS = {
    "instance": lambda b, x: b.node("InstanceNormalization", x, *affine(b, 24)),
    "large epsilon": lambda b, x: b.node("InstanceNormalization", x, *affine(b, 24), epsilon=0.1),
    "group": lambda b, x: b.node("GroupNormalization", x, *affine(b, 24), num_groups=3),
    "reshaped": as_pytorch_exports_it,
}


@pytest.mark.parametrize("norm", NORMS)
def test_normalization(tmp_path, norm):
    b = builder((1, 3, 12, 10), opset=21)
    x = b.node("Relu", NORMS[norm](b, b.conv(b.input, 24, 3)))
    check_on_dies(tmp_path, b, b.conv(x, 4), 0.05)


def test_a_channel_of_small_values_keeps_its_variance(tmp_path):
    b = builder((1, 8, 16, 16))
    x = b.node("Conv", b.input, np.diag(np.geomspace(1, 1 / 8, 8))[:, :, None, None])
    x = b.node("InstanceNormalization", x, np.ones(8), np.zeros(8))
    network = b.finish(b.node("Conv", x, np.eye(8)[:, :, None, None]), samples=4)
    (got,) = run_integer(quantized(tmp_path, network), network.samples[:1]).values()
    np.testing.assert_allclose(got.std(axis=(2, 3)), 1, atol=0.02)


def test_the_check_against_the_file_allows_for_flat_channels_and_still_sees_faults(
    tmp_path, monkeypatch
):
    b = builder((1, 3, 48, 48))
    network = b.finish(b.conv(NORMS["instance"](b, b.conv(b.input, 24)), 4), samples=1)
    check_against_file(imported(tmp_path, network), [0.9 + network.samples / 100])
    monkeypatch.setattr(normalization, "_TINY", 2.0)
    with pytest.raises(CompilerFault, match="InstanceNormalization"):
        check_against_file(imported(tmp_path, network), [network.samples])


def test_a_group_within_a_channel_is_refused(tmp_path):
    b = builder((1, 3, 4, 4))
    halves = b.node("Reshape", b.conv(b.input, 3), [1, 6, 8])
    x = b.node("Reshape", b.node("InstanceNormalization", halves, *affine(b, 6)), [1, 3, 4, 4])
    with pytest.raises(QuadringError, match="its groups are not whole channels"):
        imported(tmp_path, b.finish(b.conv(x, 3)))


@pytest.mark.parametrize("operator", ["ReduceMean", "ReduceSum"])
@pytest.mark.parametrize("axes", [[1], [1, 2], [1, 2, 3]])
def test_reductions_over_channels(tmp_path, operator, axes):
    b = builder(opset=18)
    x = b.node("Relu", b.conv(b.input, 20))
    check_on_dies(tmp_path, b, b.conv(b.node(operator, x, axes), 4), 0.03)


def test_a_mean_over_each_group_of_channels_of_an_nhwc_map(tmp_path):
    b = builder(opset=18)
    x = b.node("Transpose", b.conv(b.input, 20), perm=[0, 2, 3, 1])
    x = b.node("ReduceMean", b.node("Reshape", x, [1, 9, 8, 4, 5]), [-1], keepdims=0)
    check_on_dies(tmp_path, b, b.conv(b.node("Transpose", x, perm=[0, 3, 1, 2]), 4), 0.03)


def test_spatial_attention(tmp_path):
    b = builder(opset=18)
    x = b.conv(b.input, 20)
    gate = b.node("Sigmoid", b.conv(b.node("ReduceMean", x, [1]), 1, 3))
    check_on_dies(tmp_path, b, b.conv(b.node("Mul", x, gate), 4), 0.03)
