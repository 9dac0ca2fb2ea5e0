"""Helpers for the tests of everything after quantisation."""

from dataclasses import replace

import numpy as np

from quadring.bundle.contents import memory_bytes
from quadring.examples import random_network
from quadring.onnx_import import import_model
from quadring.quantize import quantize_model
from quadring.quantize.reference import run_graph
from quadring.schedule import Banding
from quadring.spec.registers import LoadTarget
from quadring.spec.uop import UOP


def integer_graph(network, folder):
    model, samples = network.write(folder)
    return quantize_model(import_model(model), calibration=samples, method="minmax").graph


def random_case(seed, folder):
    """A graph and a banding. Half of the graphs show every tensor."""
    rng = np.random.default_rng(seed)
    graph = integer_graph(random_network(rng), folder)
    if seed % 2:
        graph = replace(graph, outputs=tuple(layer.output for layer in graph.layers))
    waves, pixels, cycles = (int(rng.choice(each)) for each in ([1, 4, 32], [1, 32], [1, 200]))
    return graph, Banding(waves, pixels, cycles)


def random_frames(graph, bundle, count):
    """The input stream's frames, and the integer graph's outputs for each."""
    shape = (count, graph.input.height, graph.input.width, graph.input.channels)
    inputs = np.random.default_rng(count).integers(-128, 128, shape)
    values = [run_graph(graph, stored) for stored in inputs]
    expected = [[frame[output.name] for output in graph.outputs] for frame in values]
    return [bundle.input.to_stream(stored) for stored in inputs], expected


def assert_results(bundle, results, expected):
    for frame, (data, wanted) in enumerate(zip(results, expected, strict=True)):
        for output, got, want in zip(
            bundle.outputs, bundle.split_results(data), wanted, strict=True
        ):
            np.testing.assert_array_equal(got, want, f"{output.name} in frame {frame}")


def with_entries(bundle, die, target, change):
    """The bundle with `change` applied to every entry of one of a die's memories."""
    image = bundle.dies[die]
    changed = memory_bytes(target, [change(word) for word in image.entries(target)])
    image = replace(image, memories=image.memories | {target: changed})
    return replace(bundle, dies=(*bundle.dies[:die], image, *bundle.dies[die + 1 :]))


def with_uops(bundle, die, change):
    return with_entries(bundle, die, LoadTarget.UOP, lambda w: UOP.pack(**change(UOP.unpack(w))))
