"""`quadring run --link-errors`: noisy wires cost retries, and only hopeless ones cost frames."""

import json
import math

import numpy as np
import pytest

import quadring
from quadring.cli.main import main
from quadring.examples import example_network

SMALL = ["--machine", "bank_depth=2000", "--method", "minmax"]


def compiled(folder, dies, goal="throughput"):
    model, samples = example_network(0, size=16).write(folder)
    np.save(folder / "inputs.npy", np.load(samples)[:3])
    options = [
        "-o",
        folder / "bundle",
        "--calibrate",
        samples,
        "--dies",
        dies,
        "--goal",
        goal,
        *SMALL,
    ]
    assert main(list(map(str, ["compile", model, *options]))) == 0
    return folder / "bundle", folder / "inputs.npy"


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    return compiled(tmp_path_factory.mktemp("pair"), 2)


def test_noise_costs_retries_until_it_kills_the_link(pair, tmp_path, capsys):
    def run(rate, *more):
        options = ["-o", tmp_path / rate, "--on", "rtl", "--link-errors", rate, *more]
        status = main(list(map(str, ["run", *pair, *options])))
        return status, json.loads((tmp_path / rate / "run.json").read_text())

    reports = []
    for rate in "1e-300", "3e-5", "3e-4", "3e-4":
        status, report = run(rate, "--check")
        assert (status, report["link_errors"]) == (0, float(rate))
        assert f"Retries on the links: {report['link_retries']:,}" in capsys.readouterr().out
        reports.append(report)
    none, few, many, again = reports
    assert 0 == none["link_retries"] < few["link_retries"] < many["link_retries"]
    assert again == many

    for rate in "0.1", "1":
        status, report = run(rate)
        assert status != 0
        assert [frame["cause"] for frame in report["frames"]] == ["LINK_DOWN"] * 3
        assert "was aborted: LINK_DOWN" in capsys.readouterr().err


def test_a_split_plan_stays_exact_on_noisy_links(tmp_path):
    bundle, inputs = compiled(tmp_path, 2, "latency")
    run = quadring.load(bundle).run(inputs, on="rtl", link_errors=3e-4, check=True)
    assert [frame.status for frame in run.frames] == ["completed"] * 3
    assert run.report["link_retries"] > 0


@pytest.mark.parametrize("rate", [-1e-6, 1.5, math.nan, math.inf])
def test_a_rate_must_be_a_chance(pair, rate):
    with pytest.raises(quadring.QuadringError, match="a chance from 0 to 1"):
        quadring.load(pair[0]).run(pair[1], on="rtl", link_errors=rate)


def test_it_needs_the_rtl_and_a_link(pair, tmp_path):
    with pytest.raises(quadring.QuadringError, match="Add --on rtl"):
        quadring.load(pair[0]).run(pair[1], link_errors=1e-6)
    bundle, inputs = compiled(tmp_path, 1)
    with pytest.raises(quadring.QuadringError, match="One die has no link"):
        quadring.load(bundle).run(inputs, on="rtl", link_errors=1e-6)
