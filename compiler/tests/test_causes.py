"""The multipliers' cycles are put down to the layers that lose them."""

import json

import pytest
from front_end import builder

import quadring
from quadring.cli.main import main
from quadring.inspect import inspect_model
from quadring.profile.causes import CAUSES


def gate(b, x):
    return b.node("Mul", x, b.conv(b.node("GlobalAveragePool", x), x.channels))


def copy(b, x):
    return b.node("Pad", x, [0, 0, 1, 1] * 2)


BLOCKS = {
    "depthwise_3x3": lambda b, x: b.depthwise(x, 3),
    "depthwise_5x5": lambda b, x: b.depthwise(x, 5),
    "depthwise_other": lambda b, x: b.depthwise(x, (1, 7)),
    "conv_transpose": lambda b, x: b.node(
        "ConvTranspose", x, b.weights(32, 8, 2, 2), strides=[2, 2]
    ),
    "channel_padding": lambda b, x: b.conv(x, 20),
    "pools": lambda b, x: b.node("MaxPool", x, kernel_shape=[2, 2]),
    "copies": copy,
    "elementwise": lambda b, x: b.node("Mul", x, b.conv(x, 32)),
    "gates global_pools one_pixel": gate,
}


def causes_of(network, folder):
    shares = inspect_model(network.write(folder)[0])["cycle_causes"]
    assert list(shares) == list(CAUSES) and sum(shares.values()) == pytest.approx(1, abs=1e-3)
    return {cause for cause, share in shares.items() if share} - {"useful", "idle", "other"}


@pytest.mark.parametrize("causes", BLOCKS)
def test_each_kind_of_layer_has_its_cause(tmp_path, causes):
    b = builder((1, 16, 8, 8))
    network = b.finish(BLOCKS[causes](b, b.conv(b.input, 32)), samples=1)
    assert causes_of(network, tmp_path) == set(causes.split())


def test_packing_counts_as_the_stem(tmp_path):
    b = builder((1, 1, 24, 24))
    assert causes_of(b.finish(b.conv(b.input, 32, 5), samples=1), tmp_path) == {"stem"}


def test_inspect_the_manifest_and_the_profile_agree(tmp_path, capsys):
    b = builder((1, 3, 16, 16))
    path, samples = b.finish(b.depthwise(b.conv(b.input, 32, 3), 3), samples=2).write(tmp_path)
    report = quadring.compile(path, tmp_path / "bundle", calibrate=samples, method="minmax").report
    shares = report["cycle_causes"]
    assert shares["useful"] == pytest.approx(report["predicted_utilization"], abs=1e-3)

    main(["inspect", str(path), "--json"])
    assert json.loads(capsys.readouterr().out)["cycle_causes"] == shares
    main(["inspect", str(path)])
    assert f"{shares['stem']:.1%}  {CAUSES['stem']}" in capsys.readouterr().out
    page = (tmp_path / "bundle/profile.html").read_text()
    assert f"{shares['stem']:.1%}</td><td>{CAUSES['stem']}" in page
