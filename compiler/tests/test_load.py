"""Damaged and unsuitable model files."""

import numpy as np
import onnx
import pytest
from front_end import builder, imported

from quadring.errors import QuadringError
from quadring.onnx_import import import_model


@pytest.fixture
def network():
    net = builder((1, 5, 4, 4))
    return net.finish(net.node("Relu", net.conv(net.input, 2)))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not an ONNX model"),
        (b"\x89PNG\r\n\x1a\n" + bytes(50), "not an ONNX model"),
        (b'{"layers": []}', "not an ONNX model"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n", "git lfs pull"),
    ],
)
def test_a_file_that_is_no_model(tmp_path, content, message):
    (tmp_path / "model.onnx").write_bytes(content)
    with pytest.raises(QuadringError, match=f"model.onnx: .*{message}"):
        import_model(tmp_path / "model.onnx")


@pytest.mark.parametrize("name", ["missing.onnx", "."])
def test_a_path_that_is_no_file(tmp_path, name):
    with pytest.raises(QuadringError, match="Give the path of an"):
        import_model(tmp_path / name)


def test_every_truncation_is_refused(tmp_path, network):
    content = network.model.SerializeToString()
    for length in range(len(content)):
        (tmp_path / "model.onnx").write_bytes(content[:length])
        with pytest.raises(QuadringError):
            import_model(tmp_path / "model.onnx")


def test_a_damaged_byte_never_gives_a_traceback(tmp_path, network):
    rng, refused = np.random.default_rng(0), 0
    for at in range(network.model.ByteSize()):
        content = bytearray(network.model.SerializeToString())
        content[at] ^= int(rng.integers(1, 256))
        (tmp_path / "model.onnx").write_bytes(content)
        try:
            import_model(tmp_path / "model.onnx")
        except QuadringError:
            refused += 1
    assert refused > network.model.ByteSize() // 2


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_weights_that_are_not_finite(tmp_path, value):
    net = builder()
    weights = net.weights(2, 5, 1, 1)
    weights[1, 3] = value
    with pytest.raises(QuadringError, match=r"conv0 \(Conv\) has NaN or infinite"):
        imported(tmp_path, net.finish(net.node("Conv", net.input, weights)))


def test_external_data(tmp_path, network):
    path = tmp_path / "model.onnx"
    onnx.save(network.model, path, save_as_external_data=True, location="w.bin", size_threshold=0)
    assert import_model(path).graph.operations[0].weights.shape == (2, 5, 1, 1)
    (tmp_path / "w.bin").write_bytes(b"short")
    with pytest.raises(QuadringError, match="external data"):
        import_model(path)
    (tmp_path / "w.bin").unlink()
    with pytest.raises(QuadringError, match="external data"):
        import_model(path)


def test_external_data_outside_the_models_folder(tmp_path, network):
    path = tmp_path / "model.onnx"
    onnx.save(network.model, path, save_as_external_data=True, location="w.bin", size_threshold=0)
    model = onnx.load(path, load_external_data=False)
    for tensor in model.graph.initializer:
        tensor.external_data[0].value = "../w.bin"
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner/model.onnx").write_bytes(model.SerializeToString())
    with pytest.raises(QuadringError, match="external data"):
        import_model(tmp_path / "inner/model.onnx")


def test_an_unknown_attribute(tmp_path, network):
    network.model.graph.node[0].attribute.append(onnx.helper.make_attribute("flavour", 1))
    with pytest.raises(QuadringError, match="flavour"):
        imported(tmp_path, network)


def test_two_inputs(tmp_path, network):
    graph = network.model.graph
    bias = graph.initializer.pop()
    graph.input.append(onnx.helper.make_tensor_value_info(bias.name, bias.data_type, bias.dims))
    with pytest.raises(QuadringError, match="takes one input"):
        imported(tmp_path, network)


def test_outputs_need_no_declared_shape(tmp_path, network):
    network.model.graph.output[0].ClearField("type")
    assert imported(tmp_path, network).graph.results[0].shape == (1, 2, 4, 4)
