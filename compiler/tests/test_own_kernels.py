"""Kernels that a user registers: the manual's, and one with arithmetic of its own."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pytest
from front_end import builder, onnxruntime_runner, quantized, run_integer

import quadring
from manual.blocks import files_of
from quadring import kernels
from quadring.cli.main import main
from quadring.kernels import registry

EXAMPLE = files_of("docs/kernels.md")["lrn.py"]


@pytest.fixture(autouse=True)
def no_kernels_outlive_a_test(monkeypatch):
    monkeypatch.setattr(registry, "_registered", {})


def error_of(got, network):
    (want,) = onnxruntime_runner(network.model)(network.samples[:1]).values()
    (got,) = got.values()
    return np.linalg.norm(got - want) / np.linalg.norm(want)


def with_lrn(**attributes):
    net = builder((1, 3, 10, 8))
    x = net.node("Relu", net.conv(net.input, 20, 3))
    return net.finish(net.conv(net.node("LRN", x, size=5, alpha=2.0, **attributes), 4))


def compile_with(source, network, folder):
    (folder / "lrn.py").write_text(source)
    model, samples = network.write(folder)
    options = ["--calibrate", samples, "--dies", 1, "--kernels", folder / "lrn.py"]
    return main(list(map(str, ["compile", model, "-o", folder / "bundle", *options])))


def test_the_manuals_kernel_runs_on_the_rtl(tmp_path):
    network = with_lrn()
    with pytest.raises(quadring.QuadringError, match=r"\(LRN\) cannot run"):
        quadring.compile(network.write(tmp_path)[0])
    assert compile_with(EXAMPLE, network, tmp_path) == 0

    registry._registered.clear()
    model = quadring.load(tmp_path / "bundle")
    opcodes = [layer["opcode"] for layer in model.report["layers"]]
    assert opcodes == ["CONV", "PRODUCT", "CONV", "PRODUCT", "CONV"]
    assert {node["die"] for node in model.report["nodes"]} == {0}
    (frame,) = model.run(network.samples[0], on="rtl", check=True).frames
    assert error_of(frame.outputs, network) < 0.03


def test_a_mistake_in_a_kernel_stops_the_compile(tmp_path, capsys):
    assert compile_with(EXAMPLE.replace("size // 2", "size // 2 - 1"), with_lrn(), tmp_path) == 1
    assert "differs is lrn2_0, from node lrn2 (LRN)" in capsys.readouterr().err


def test_a_kernel_says_why_it_declines(tmp_path, capsys):
    assert compile_with(EXAMPLE, with_lrn(bias=0.0), tmp_path) == 1
    assert "local response kernel: its bias is not positive" in capsys.readouterr().err


def test_what_is_no_kernel_is_refused(tmp_path, capsys):
    assert compile_with(EXAMPLE.replace("@register", ""), with_lrn(), tmp_path) == 1
    assert "lrn.py: registers no kernel" in capsys.readouterr().err
    with pytest.raises(quadring.QuadringError, match="has a title and a start"):
        kernels.register(dict)


class MeanOfTwo(kernels.Kernel):
    """One SUM, whose multipliers halve both operands."""

    title, start = "mean", "Mean"

    def match(self, source, node):
        return kernels.Match(self.title, (node,), partial(self.translate, node))

    def translate(self, node, translation):
        left, right = (translation.feature_map(name) for name in node.reads)
        output = kernels.FeatureMap(node.output, left.channels, *left.size)
        inputs = kernels.Operand("left", left.parts), kernels.Operand("right", right.parts)
        translation.operations.append(RealMean(node, output, (), inputs))
        return kernels.View.of(kernels.Part.whole(output))


class RealMean(kernels.KernelOperation):
    def compute(self, left, right):
        return (left + right) / 2

    def quantize(self, tensors, name, nodes):
        left, right = (tensors[part.map] for part in self.operands)
        output = tensors[self.output]
        requantizer = kernels.make_requantizer(
            output.channels,
            ratio=1,
            post_ratio=left.scale / 2 / output.scale,
            residual_ratio=right.scale / 2 / output.scale,
            zero_point=output.zero_point,
        )
        first, second = map(kernels.Segment.whole, (left, right))
        layer = kernels.Layer(
            name, kernels.Kind.SUM, (first,), output, requantizer, residual=second
        )
        return IntegerMean(name, output, nodes, layer)


@dataclass(eq=False)
class IntegerMean(kernels.KernelLayer):
    name: str
    output: kernels.Tensor
    nodes: tuple
    layer: kernels.Layer

    @property
    def operands(self):
        return self.layer.operands

    def run(self, values):
        return kernels.run_layer(self.layer, values)

    def lower(self, stored):
        return [kernels.lower_layer(self.layer, stored)]


def test_a_kernel_with_arithmetic_of_its_own(tmp_path):
    kernels.register(MeanOfTwo)
    net = builder((1, 3, 10, 8))
    mean = net.node("Mean", net.conv(net.input, 20, 3), net.silu(net.conv(net.input, 20)))
    network = net.finish(net.conv(mean, 4))
    model, samples = network.write(tmp_path)
    compiled = quadring.compile(model, calibrate=samples, method="minmax", dies=2, host_ops=False)
    (frame,) = compiled.run(network.samples[0]).frames
    assert error_of(frame.outputs, network) < 0.03
    for name, want in run_integer(quantized(tmp_path, network), network.samples[:1]).items():
        assert np.array_equal(frame.outputs[name], want)


def test_the_names_of_the_first_release(tmp_path):
    from quadring import whitelist
    from quadring.lower import GroupView, View
    from quadring.onnx_import.kernels import Match, find_kernels
    from quadring.quantize.graph import Attention, Level, TopK

    assert (View, Match, find_kernels) == (GroupView, kernels.Match, registry.find_kernels)
    assert [each.layer.load() for each in whitelist.KERNELS] == [Attention, TopK]
    assert whitelist.kernel_of(TopK("", (Level(None, None, 0, 1),), 1, None, None)).start == "TopK"
    for each in whitelist.KERNELS:
        assert all(callable(part.load()) for part in (each.pattern, each.reference, each.lowering))
