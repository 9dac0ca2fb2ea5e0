"""Models that are too large to read, or too large for the dies."""

import re
import shlex

import numpy as np
import onnx
import pytest
from front_end import builder, imported
from onnx import helper

import quadring
from quadring.backend import fit
from quadring.cli.main import main
from quadring.errors import QuadringError
from quadring.onnx_import import import_model
from quadring.onnx_import.size_limits import MAX_FILE_BYTES, MAX_NESTING
from quadring.schedule import DoesNotFitError
from quadring.spec.machine import Machine


@pytest.fixture
def network():
    net = builder((1, 5, 4, 4))
    return net.finish(net.node("Relu", net.conv(net.input, 2)))


def grow(path, size):
    with path.open("ab") as file:
        file.truncate(size)  # sparse, so it takes no room


def test_a_file_beyond_the_limit(tmp_path):
    grow(tmp_path / "model.onnx", MAX_FILE_BYTES + 1)
    with pytest.raises(QuadringError, match="limit of 1024 MiB"):
        import_model(tmp_path / "model.onnx")


@pytest.fixture
def external(network, tmp_path):
    path = tmp_path / "model/model.onnx"
    path.parent.mkdir()
    onnx.save(network.model, path, save_as_external_data=True, location="w.bin", size_threshold=0)
    return path, path.with_name("w.bin")


def test_external_data_counts_each_time_that_it_is_named(external):
    path, data = external
    model = onnx.load(path, load_external_data=False)
    for tensor in model.graph.initializer:
        del tensor.external_data[1:]  # with no length, each takes the whole file
    path.write_bytes(model.SerializeToString())
    grow(data, MAX_FILE_BYTES // 2)
    with pytest.raises(QuadringError, match="limit of 1024 MiB"):
        import_model(path)


def test_external_data_that_is_a_pointer_or_a_link_out_of_the_folder(external, tmp_path):
    path, data = external
    data.symlink_to(data.rename(tmp_path / "w.bin"))
    with pytest.raises(QuadringError, match=r"w\.bin is outside the model's folder"):
        import_model(path)
    data.unlink()
    data.write_text("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 48\n")
    with pytest.raises(QuadringError, match=r"w\.bin, is a Git LFS pointer"):
        import_model(path)


def with_functions(network, depth, calls=1, last="Relu"):
    """Its Relu becomes a function that calls the next, and so on."""
    model = network.model
    model.opset_import.append(helper.make_opsetid("own", 1))
    model.graph.node[-1].op_type, model.graph.node[-1].domain = "F0", "own"
    for level in range(depth):
        callee = f"F{level + 1}" if level + 1 < depth else last
        domain = "" if callee == "Relu" else "own"
        nodes = [
            helper.make_node(callee, [f"v{n}"], [f"v{n + 1}"], domain=domain) for n in range(calls)
        ]
        model.functions.append(
            helper.make_function(
                "own", f"F{level}", ["v0"], [f"v{calls}"], nodes, model.opset_import
            )
        )
    return network


def test_functions_nested_to_the_limit_are_inlined(tmp_path, network):
    assert imported(tmp_path, with_functions(network, MAX_NESTING)).after is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"depth": MAX_NESTING + 1}, "more than 32 deep"),
        ({"depth": 3000}, "more than 32 deep"),
        ({"depth": 2, "last": "F0"}, "calls itself"),
        ({"depth": 30, "calls": 2}, "1,073,741,825 nodes"),
    ],
)
def test_functions_beyond_the_limits(tmp_path, network, options, message):
    with pytest.raises(QuadringError, match=message):
        imported(tmp_path, with_functions(network, **options))


@pytest.mark.parametrize("kind", ["constant", "computed"])
def test_a_small_file_that_asks_for_a_vast_tensor(tmp_path, kind):
    net = builder((1, 5, 4, 4))
    x = net.conv(net.input, 2)
    if kind == "constant":
        vast = net.node("ConstantOfShape", [1 << 20, 1 << 20])
        x = net.node("Add", x, net.node("ReduceSum", vast))
    else:
        x = net.node("Tile", x, [1, 1, 1 << 18, 1 << 18])
    with pytest.raises(QuadringError, match=r"1048576\], and the limit is 67,108,864 elements"):
        imported(tmp_path, net.finish(x))


@pytest.mark.parametrize(
    ("channels", "layers", "message"),
    [
        (1024, 20, "--outputs well before node conv12 "),
        (2048, 5, r"Stream them with --external-memory\.$"),
    ],
)
def test_weights_that_no_machine_holds_need_no_calibration_to_be_refused(
    tmp_path, channels, layers, message
):
    net = builder((1, channels, 1, 1))
    x, weights = net.input, net.node("Identity", np.ones((channels, channels, 1, 1), np.float32))
    for _ in range(layers):
        x = net.node("Conv", x, weights)
    model, _ = net.finish(x, samples=1).write(tmp_path)
    with pytest.raises(QuadringError, match=rf"20,971,520 bytes .* 9,437,184 more .*{message}"):
        quadring.compile(model)


def test_a_lack_that_no_machine_makes_good_does_not_hide_one_that_some_does():
    misses = [
        DoesNotFitError(0, "bank_depth", 16_500, 16_000),
        DoesNotFitError(3, "uops", 3982, 2048),
    ]
    assert fit._enlarged(Machine(bank_depth=16_000), misses) == Machine(
        bank_depth=16_000, uops=3982
    )


@pytest.mark.parametrize(
    ("flags", "remedies"),
    [
        (
            ["--dies", "1", "--machine", "bank_depth=120"],
            ["--machine", "--dies 4", "--external-memory"],
        ),
        (["-O0", "--dies", "1", "--machine", "bank_depth=400"], ["-O2", "--machine", "--dies 4"]),
        (["--machine", "bank_depth=8,uops=2,descriptors=2"], ["--machine"]),
    ],
)
def test_every_setting_that_a_refusal_names_fits(tmp_path, capsys, flags, remedies):
    net = builder((1, 32, 32, 32))
    x = net.input
    for _ in range(4):
        x = net.node("Relu", net.conv(x, 32, 3))
    model, samples = net.finish(x, samples=1).write(tmp_path)
    command = ["compile", str(model), "-o", f"{tmp_path}/bundle", "--method", "minmax", *flags]
    # The refusal comes before calibration, which would find this folder empty.
    (tmp_path / "empty").mkdir()
    assert main([*command, "--calibrate", f"{tmp_path}/empty"]) == 1
    found = re.search(r"[\d,]+ more than it has\..* Try (.*)\.", capsys.readouterr().err)
    settings = [each for each in found[1].split(", or ") if each.startswith("-")]
    for setting, start in zip(settings, remedies, strict=True):
        assert setting.startswith(start)
        assert main([*command, "--calibrate", str(samples), *shlex.split(setting)]) == 0
