"""What `compile` and `inspect` say of MACs, the host, obstacles and a QDQ model's input."""

import json
import re

import numpy as np
import onnx
import pytest
from front_end import builder, quantize_with_onnxruntime

import quadring
from quadring.cli.main import main
from quadring.examples.builder import Network
from quadring.inspect import inspect_model


def inspected(network, folder, **options):
    return inspect_model(network.write(folder)[0], **options)


def einsum(net, x):
    return net.node("Einsum", x, net.weights(7, 8, 2), equation="b c ...,ocz->bo..."), 12 * 112


def lstm(net, x):
    steps = net.node("Reshape", x, [8, 1, 12])
    weights = net.weights(1, 20, 12), net.weights(1, 20, 5)
    return net.node("LSTM", steps, *weights, hidden_size=5), 8 * 20 * (12 + 5)


def product_of_two(net, x):
    x = net.node("Hardmax", x)
    return net.node("MatMul", x, net.node("Transpose", x, perm=[0, 1, 3, 2])), 8 * 4 * 4 * 3


def convolution_in_three_dimensions(net, x):
    volume = net.node("Reshape", x, [1, 8, 12, 1, 1])
    return net.node("Conv", volume, net.weights(6, 8, 3, 1, 1)), 60 * 24


def attention(net, x):
    return net.node("Attention", x, x, x, softcap=1.0), 8 * 4 * 4 * (3 + 3)


@pytest.mark.parametrize(
    "tail", [einsum, lstm, product_of_two, convolution_in_three_dimensions, attention]
)
def test_work_on_the_host_is_counted_and_warned_of(tail, tmp_path, capsys):
    net = builder((1, 3, 4, 3), opset=23)
    y, on_host = tail(net, net.conv(net.input, 8))
    model, samples = net.finish(y).write(tmp_path)
    share = f"That leaves {on_host / (on_host + 288):.1%} of the model's MACs there"

    assert main(["inspect", str(model), "--json"]) == 0
    printed = capsys.readouterr()
    report = json.loads(printed.out)
    assert (report["macs"], report["macs_on_dies"]) == (288 + on_host, 288)
    assert sum(node["macs"] for node in report["nodes"]) == report["macs"]
    assert "warning:" in printed.err and share in printed.err

    assert main(["compile", str(model), "-o", f"{tmp_path}/b", "--calibrate", str(samples)]) == 0
    printed = capsys.readouterr()
    assert share in printed.err and f"On the dies: 288 MACs of {288 + on_host:,}" in printed.out
    manifest = json.loads((tmp_path / "b/manifest.json").read_text())
    utilization = 288 / (manifest["predicted_interval"] * 1024)
    assert f"predicted utilisation of {utilization:.1%}" in printed.out


def test_shapes_that_only_running_shows_are_counted(tmp_path):
    net = builder((1, 3, 4, 3))
    network = net.finish(net.conv(net.conv(net.input, 8), 5, 3))
    network.model.opset_import.append(onnx.helper.make_opsetid("com.microsoft", 1))
    last = network.model.graph.node[-1]
    last.op_type, last.domain = "FusedConv", "com.microsoft"
    last.attribute.append(onnx.helper.make_attribute("activation", "Relu"))
    report = inspected(network, tmp_path)
    assert (report["macs"], report["macs_on_dies"]) == (288 + 12 * 5 * 72, 288)


def test_light_host_operators_are_summarised_without_a_warning(tmp_path, capsys):
    net = builder((1, 6, 6, 3))
    x = net.conv(net.node("Transpose", net.input, perm=[0, 3, 1, 2]), 8, 3)
    outputs = [net.node("Exp", net.node("Hardmax", x, axis=axis)) for axis in (1, 2)]
    assert main(["inspect", str(net.finish(*outputs).write(tmp_path)[0])]) == 0
    printed = capsys.readouterr()
    assert "(100.0%)" in printed.out and not printed.err
    assert "transpose0 (Transpose): the dies move whole channels only" in printed.out
    assert (
        "hardmax2, hardmax4 (Hardmax): the hardware has no such operator\n    with 2 Exp"
        in printed.out
    )


@pytest.fixture
def thrice_blocked():
    net = builder((1, 3, 8, 8))
    x = net.conv(net.node("LRN", net.conv(net.input, 8), size=3), 8)
    x = net.conv(net.node("Pad", x, [0, 0, 1, 1, 0, 0, 1, 1], mode="wrap"), 8)
    tokens = net.node("Transpose", net.node("Reshape", x, [1, 8, 100]), perm=[0, 2, 1])
    mixed = net.node("MatMul", net.node("Hardmax", tokens), net.weights(8, 8))
    return net.finish(net.node("Softmax", mixed))


def test_every_obstacle_is_listed(thrice_blocked, tmp_path, capsys):
    model, samples = thrice_blocked.write(tmp_path)
    report = inspect_model(model)
    assert [each["op"] for each in report["obstacles"]] == ["LRN", "Pad", "Hardmax"]
    assert [node["op"] for node in report["nodes"] if node["runs_on"] == "host"] == ["Softmax"]
    assert main(["inspect", str(model)]) == 0
    printed = capsys.readouterr().out
    assert all(f"{e['node']} ({e['op']}): {e['reason']}" in printed for e in report["obstacles"])

    with pytest.raises(quadring.QuadringError, match="that obstacle, and 2 more") as refusal:
        quadring.compile(model)
    cut = re.search(r"--outputs (\S+),", str(refusal.value))[1]
    assert quadring.compile(model, calibrate=samples, outputs=cut).output_names == (cut,)


def test_what_follows_an_obstacle_is_not_blamed_for_its_layout(tmp_path):
    net = builder((1, 3, 6, 4))
    x = net.conv(net.input, 8)
    last = net.node("Hardmax", net.node("Transpose", x, perm=[0, 2, 3, 1]))
    x = net.conv(net.node("Add", x, net.node("Transpose", last, perm=[0, 3, 1, 2])), 8)
    tiled = net.node("Transpose", net.node("Tile", x, [1, 1, 2, 1]), perm=[0, 3, 1, 2])
    report = inspected(net.finish(net.conv(tiled, 8)), tmp_path)
    assert [each["op"] for each in report["obstacles"]] == ["Hardmax", "Tile"]


def test_obstacles_show_before_the_size_is_fixed(thrice_blocked, tmp_path):
    thrice_blocked.model.graph.input[0].type.tensor_type.shape.dim[2].dim_param = "height"
    whole, *nodes = inspected(thrice_blocked, tmp_path)["obstacles"]
    assert "--input-shape" in whole["reason"] and [e["op"] for e in nodes] == ["LRN", "Hardmax"]


def test_a_cut_that_leaves_the_dies_nothing_is_not_offered(tmp_path):
    net = builder((1, 3, 8, 8))
    x = net.node("Softmax", net.input)
    x = net.conv(net.node("Add", net.node("LRN", x, size=3), net.input), 4)
    x = net.node("Add", x, net.conv(net.input, 4))
    assert "--outputs" not in inspected(net.finish(x), tmp_path)["problem"]


def refusal_at(network, folder, bank_depth):
    model, samples = network.write(folder)
    with pytest.raises(quadring.QuadringError, match="does not fit") as refusal:
        quadring.compile(model, calibrate=samples, dies=1, machine={"bank_depth": bank_depth})
    return str(refusal.value)


def test_a_smaller_input_is_offered_only_if_it_fits(tmp_path):
    net = builder((1, 32, 8, 256))
    network = net.finish(net.conv(net.conv(net.input, 32, 3), 32, 3), samples=1)
    said = refusal_at(network, tmp_path, 150)
    shape = tuple(map(int, re.search(r"--input-shape ([\d,]+\d)", said)[1].split(",")))
    options = {"calibrate": [np.ones(shape)], "dies": 1, "machine": {"bank_depth": 150}}
    assert quadring.compile(tmp_path / "network.onnx", input_shape=shape, **options)

    said = refusal_at(network, tmp_path, 30)
    assert "weights alone" in said and "--input-shape" not in said and "--outputs" not in said


def test_a_smaller_input_is_not_offered_to_a_model_of_one_size(tmp_path):
    net = builder((1, 32, 8, 256))
    x = net.node("Add", net.conv(net.input, 32, 3), net.weights(1, 1, 8, 256))
    said = refusal_at(net.finish(x, samples=1), tmp_path, 100)
    assert "weights alone" not in said and "--input-shape" not in said


@pytest.mark.parametrize(
    ("low", "high", "options", "warning"),
    [
        (0, 255, {}, "use only 2 of its 256 codes.*--mean 0 --std 1 "),
        (-2.12, 2.64, {}, "use only 55 of its 256 codes"),
        (0, 1, {"std": 1}, "saturate in 100% "),
        (-1, 1, {"std": 128}, "saturate in 50% .*--mean 128 --std 127.5 "),
        (0, 255, {"std": 1}, None),
        (0, 1, {}, None),
        (-2.12, 2.64, {"mean": (124, 116, 104), "std": (58, 57, 57)}, None),
    ],
)
def test_a_grid_that_does_not_suit_the_preprocessing(low, high, options, warning, tmp_path):
    net = builder((1, 3, 4, 4))
    model = net.finish(net.conv(net.input, 4)).model
    samples = np.linspace(low, high, 96, dtype=np.float32).reshape(2, 3, 4, 4)
    path = quantize_with_onnxruntime(tmp_path, Network(model, samples))
    said = " ".join(quadring.compile(path, dies=1, **options).warnings)
    assert re.search(warning, said) if warning else not said


@pytest.mark.parametrize(("gain", "warned"), [(1, False), (4, True)])
def test_calibration_inputs_that_saturate_a_grid(gain, warned, tmp_path):
    net = builder((1, 3, 4, 4))
    model = net.finish(net.conv(net.input, 4)).model
    samples = np.linspace(0, 1, 96, dtype=np.float32).reshape(2, 3, 4, 4)
    path = quantize_with_onnxruntime(tmp_path, Network(model, samples))
    said = " ".join(quadring.compile(path, dies=1, calibrate=gain * samples).warnings)
    assert ("up to 100% of an input's values are clipped" in said) == warned
