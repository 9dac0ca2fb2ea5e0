"""Whole generated networks against onnxruntime."""

import numpy as np
import pytest
from front_end import check_against_onnxruntime, host_operators

from quadring.examples import example_network, random_network, write_example_network
from quadring.quantize.graph import Kind


@pytest.mark.parametrize("size", [8, 16])
def test_the_example_network_uses_every_kind_of_layer(tmp_path, size):
    network = example_network(seed=size, size=size, with_norm=True)
    model = check_against_onnxruntime(tmp_path, network, 0.05)
    assert {layer.kind for layer in model.graph.layers} == set(Kind)
    assert host_operators(model) == ["Softmax"] and not model.warnings


def test_the_example_network_depends_only_on_its_seed(tmp_path):
    one, same, other = (
        [path.read_bytes() for path in write_example_network(tmp_path / str(index), seed)]
        for index, seed in enumerate((1, 1, 2))
    )
    assert one == same != other


@pytest.mark.parametrize("seed", range(60))
def test_random_networks(tmp_path, seed):
    network = random_network(np.random.default_rng(seed))
    check_against_onnxruntime(tmp_path, network, tolerance=0.1, host_ops=False)
