"""A fault planted in the RTL is traced to the UOP that it strikes."""

import re
import shlex
import shutil
import struct
from itertools import product, repeat
from pathlib import Path

import numpy as np
import pytest
from back_end import integer_graph, random_frames
from PIL import Image

import quadring
from quadring.backend.build import build_bundle
from quadring.bundle import read_bundle
from quadring.bundle.rings import Descriptor
from quadring.cli.main import main
from quadring.examples import Builder, example_network, yolo_like_network
from quadring.run import batch
from quadring.run.harness import probed_program
from quadring.run.tracing import trace
from quadring.schedule.bands import Banding
from quadring.spec.camera import PixelFormat
from quadring.spec.external import ExternalPort
from quadring.spec.kernels import decode_uop
from quadring.spec.registers import LoadTarget
from quadring.spec.uop import Opcode, Queue

# One build serves all faults. `fault.txt` says which to plant, on which die, and at which event.
FAULTS = ("none", "compute", "link", "input", "drop", "result", "sync", "whole link")
FAULTS += ("tail word", "tail address", "link address")
SABOTEUR = """
  int fault = 0, fault_die = 0, fault_at = 0, fault_seen = 0;
  initial begin
    automatic int file = $fopen("fault.txt", "r");
    void'($fscanf(file, "%d %d %d", fault, fault_die, fault_at));
  end
  wire [10:0] fault_events = {writes_granted[1], {2{writes_granted[3]}},
                             1'b0, sync_valid && sync_ready, out_valid && out_ready,
                             writes_granted[0], writes_granted[2], writes_granted[1],
                             writes_granted[0], 1'b0};
  wire strikes = int'(die_id_i) == fault_die && fault_seen == fault_at;
  always @(posedge clk_i) fault_seen <= engines_rst_n ? fault_seen + int'(fault_events[fault]) : 0;

  write_request_t [Writers-1:0] struck;
  logic [AddressBits-1:0] last_link_address;
  always @(posedge clk_i) if (writes_granted[1]) last_link_address <= struck[1].address;
  always_comb begin
    struck = writes;
    struck[0].data[6] ^= strikes && fault == 1;
    struck[1].data[6] ^= strikes && fault inside {2, 7};
    struck[2].data[6] ^= strikes && fault == 3;
    struck[3].data[6] ^= strikes && fault == 8;
    if (strikes && fault == 4) struck[0].address = AddressBits'(Banks * BankDepth - 1);
    if (fault == 9) struck[3].address = AddressBits'(Banks * BankDepth - 1);
    if (strikes && fault == 10) struck[1].address = last_link_address;
  end
endmodule"""
EDITS = {
    ".writes_i(writes)": ".writes_i(struck)",
    ".result_data_i(out_data)": ".result_data_i(out_data ^ WordBits'(strikes && fault == 5))",
    ".sync_valid_i(sync_valid)": ".sync_valid_i(sync_valid && !(fault == 6 && "
    "int'(die_id_i) == fault_die && fault_seen >= fault_at))",
    "endmodule": SABOTEUR,
}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first difference")
    die = shutil.copytree(Path(__file__).parents[2] / "rtl", folder / "rtl") / "die/quadring_die.sv"
    text = die.read_text()
    for old, new in EDITS.items():
        assert text.count(old) == 1, old
        text = text.replace(old, new)
    die.write_text(text)
    network = yolo_like_network(0)
    model, samples = network.write(folder)
    options = {"method": "minmax", "dies": 2, "machine": {"bank_depth": 2000}}
    quadring.compile(model, folder / "bundle", calibrate=samples, **options)
    np.save(folder / "frames.npy", network.samples[:3])
    return folder


@pytest.fixture
def run_with(files, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("QUADRING_RTL", str(files / "rtl"))
    monkeypatch.setattr(batch, "harness_program", probed_program)  # which saves a build

    def run(fault, die=0, at=0):
        Path("fault.txt").write_text(f"{FAULTS.index(fault)} {die} {at}")
        inputs = [str(files / "bundle"), str(files / "frames.npy")]
        return main(
            ["run", *inputs, "-o", "out", "--on", "rtl", "--check"]
        ), capsys.readouterr().err

    return run


def band_with_word(bundle, die, kinds, word):
    """From the streams alone: the frame and the UOP that move this word, counting from 0."""
    image = bundle.dies[die]
    rings = [Descriptor.decode(entry) for entry in image.entries(LoadTarget.DESCRIPTOR)]
    uops = enumerate(map(decode_uop, image.entries(LoadTarget.UOP)))
    uops = [(at, uop) for at, uop in uops if any(at in image.queues[kind] for kind in kinds)]
    for frame, (address, uop) in product(range(3), uops):
        if uop["opcode"] != Opcode.JOIN:
            ring = rings[uop["body"].get("destination", uop["body"].get("descriptor"))]
            word -= uop["rows"] * ring.row_words * ring.groups
            if word < 0:
                return f"die {die}, UOP {address} ({uop['opcode'].name}, ", f"frame {frame}:"
    raise AssertionError("three frames have fewer words")


@pytest.mark.parametrize(
    ("fault", "struck", "word", "die", "queue"),
    [
        ("compute", 0, 0, 0, Queue.COMPUTE),
        ("compute", 0, 333, 0, Queue.COMPUTE),
        ("drop", 0, 290, 0, Queue.COMPUTE),
        ("input", 0, 300, 0, Queue.INPUT),
        ("link", 1, 70, 0, Queue.SEND),
        ("whole link", 1, 0, 0, Queue.SEND),  # the first band to be sent is not the first read
        ("result", 1, 30, 1, Queue.OUTPUT),
    ],
)
def test_a_fault_is_traced_to_its_uop(
    files, run_with, monkeypatch, fault, struck, word, die, queue
):
    # A later layer may round one wrong word away, so the check is told that the result is wrong.
    monkeypatch.setattr(batch, "_on_model", lambda *_: repeat(batch.FrameResult(b"")))
    status, said = run_with(fault, struck, word)
    (line,) = (each for each in said.splitlines() if each.startswith("First difference:"))
    uop, frame = band_with_word(read_bundle(files / "bundle"), die, [queue], word)
    assert status == 1 and uop in line and frame in line
    got, want = re.search(
        r"channel \d+\] is (\S+) on the RTL and (\S+) on the model", line
    ).groups()
    if fault == "drop":
        assert got == "nothing"
    else:
        assert int(got) ^ int(want) == (1 if fault == "result" else 64)


@pytest.mark.parametrize(
    ("fault", "what"),
    [
        ("tail word", r"element \[anchor point 0, logit 0\] is (\S+) on the RTL and (\S+) on"),
        ("tail address", r"anchor point \d+ is kept on the model, and is in no slot on the RTL"),
    ],
)
def test_a_collect_is_blamed_and_not_the_merge_after_it(files, run_with, monkeypatch, fault, what):
    monkeypatch.setattr(batch, "_on_model", lambda *_: repeat(batch.FrameResult(b"")))
    status, said = run_with(fault, 1, 0)
    first = read_bundle(files / "bundle").dies[1].queues[Queue.TAIL]
    found = re.search(rf"First difference: the tail, die 1, UOP (\d+) \(COLLECT.*: {what}", said)
    assert status == 1 and found and int(found[1]) in first[:2], said
    assert fault == "tail address" or int(found[2]) ^ int(found[3]) == 64


def test_a_send_that_lands_on_an_earlier_one_is_blamed(files, run_with, tmp_path):
    """Thin bands, so that a layer reads the rows of two SENDs at once."""
    graph = integer_graph(example_network(0), tmp_path)
    bundle = build_bundle(graph, read_bundle(files / "bundle").machine, Banding(32, 1, 1))
    frames, _ = random_frames(graph, bundle, 1)
    sends = [band_with_word(bundle, 0, [Queue.SEND], word)[0] for word in range(60)]
    overwrites = 0
    for word in (word for word in range(1, 60) if sends[word] != sends[word - 1]):
        Path("fault.txt").write_text(f"{FAULTS.index('link address')} 1 {word}")
        (line,) = trace(bundle, frames, frames, None, lambda _: None).lines
        blamed, _, spoilt = line.partition("it overwrote")
        assert sends[word] in blamed and (not spoilt or sends[word - 1] in spoilt)
        overwrites += bool(spoilt)
    assert overwrites > 0


def test_a_fault_in_a_split_layer_has_its_channel_in_the_whole_tensor(files, run_with, tmp_path):
    net = Builder(np.random.default_rng(0), (1, 64, 2, 2))
    model, samples = net.finish(net.conv(net.conv(net.input, 64, 3), 64, 3)).write(tmp_path)
    options = {"method": "minmax", "dies": 2, "machine": {"bank_depth": 2000}, "goal": "latency"}
    compiled = quadring.compile(model, calibrate=samples, **options)
    first = compiled.report["layers"][0]
    assert first["groups"] == 2  # die 0 has the other two, and its first word is of channel 32
    for fault, die, what in ("compute", 0, "(CONV"), ("link", 1, "(SEND"), ("none", 0, None):
        words = 16 if fault == "link" else 0  # of the input, which die 1 gets first
        Path("fault.txt").write_text(f"{FAULTS.index(fault)} {die} {words}")
        frames = batch.Batch(compiled._bundle, compiled._interface, [np.load(samples)[:1]], None)
        line = batch._traced(compiled._bundle, frames, str, 0, ExternalPort()).lines[0]
        if what:
            assert line.startswith(f"First difference: layer {first['name']}, die 0, UOP")
            assert what in line and "channel 32]" in line
        else:
            assert "did not recur" in line


def test_the_layer_is_named_and_the_replay_records_its_waves(files, run_with, capsys, monkeypatch):
    status, said = run_with("result", 1, 0)
    last = quadring.load(files / "bundle").report["layers"][-1]["name"]
    assert status == 1 and f"First difference: layer {last}, die 1," in said
    assert "element [row 0, column 0, channel 0]" in said and not Path("out").exists()
    monkeypatch.setenv("OPT", "-O0")  # for Verilator's makefile, since this harness runs only once
    _, program, *arguments = shlex.split(said.partition("Replay it with waves: ")[2])
    assert program == "quadring" and main(arguments) == 1
    assert "The waves are in waves.fst" in capsys.readouterr().err

    # An FST file's header gives its first and its last time, in tenths of a cycle here.
    times = struct.unpack(">QQ", Path("waves.fst").read_bytes()[9:25])
    first, stop = map(int, arguments[-1].split(":"))
    assert times[0] // 10 == first and first + 200 < times[1] // 10 < stop


def test_a_hang_names_the_counter_and_who_should_have_raised_it(run_with):
    status, said = run_with("sync", 1, 0)
    assert status == 1 and "was aborted: TIMEOUT" in said
    cause = said.partition("Every write was right until the dies stopped.\n")[2].splitlines()[0]
    assert cause.startswith("The compute queue of die 1 does not issue layer ")
    assert re.search(
        r"for counter \d+ .* by layer .*, die 0, UOP \d+ \(SEND.* has completed", cause
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"waves": "a.fst"}, "Add --on rtl"),
        ({"waves": "notes.txt", "on": "rtl"}, "ends in .fst"),
        ({"wave_cycles": range(5), "on": "rtl"}, "Add --waves"),
        ({"waves": "a.fst", "wave_cycles": range(9, 5), "on": "rtl"}, "holds no cycle"),
    ],
)
def test_bad_options_for_waves(files, run_with, options, message):
    with pytest.raises(quadring.QuadringError, match=message):
        quadring.load(files / "bundle").run(files / "frames.npy", **options)


def test_sound_rtl_needs_no_trace(run_with, monkeypatch):
    monkeypatch.setattr(batch, "trace", None)
    assert run_with("none") == (0, "")


@pytest.mark.parametrize("camera", [None, "yuv422"])
def test_the_trace_of_sound_rtl_finds_nothing(files, run_with, camera):
    Path("fault.txt").write_text("0 0 0")
    model = quadring.load(files / "bundle")
    pixels = np.random.default_rng(0).integers(0, 256, (7, 20, 30, 3), np.uint8)
    format = camera and PixelFormat.YUV422
    frames = batch.Batch(model._bundle, model._interface, [*map(Image.fromarray, pixels)], format)
    (line,) = batch._traced(model._bundle, frames, str, 0, ExternalPort()).lines
    assert "did not recur" in line
