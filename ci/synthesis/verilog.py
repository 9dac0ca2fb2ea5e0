"""`make verilog`: exports the ring as Verilog-2005, and runs small networks on the export."""

import argparse
import re
import sys
import tempfile
from pathlib import Path

import numpy as np

from quadring.backend.build import build_bundle
from quadring.errors import QuadringError
from quadring.examples import Network, example_network, yolo_like_network
from quadring.onnx_import import import_model
from quadring.quantize import quantize_model
from quadring.quantize.reference import run_graph
from quadring.run.harness import exported_program
from quadring.run.rtl import RtlMachine
from quadring.spec.machine import Machine
from quadring.toolchain import cache_root, find_tool

from .blocks import TOP
from .die import DIE
from .yosys import read_rtl, run_tool, run_yosys

FRAMES = 2
PATIENCE_CYCLES = 10**6


def export(machine: Machine, folder: Path) -> list[Path]:
    """Writes the die once, and the ring that has several of it. Parameters are fixed by then."""
    for top, options in ((DIE, []), (TOP, [f"--blackboxed-module {DIE}"])):
        script = f"""
            {read_rtl(top, machine.parameters, "--best-effort-hierarchy", *options)}
            proc
            opt
            wreduce
            memory -nomap
            bwmuxmap
            opt_clean -purge
            write_verilog -noattr ../{top}.v
        """
        run_yosys(top, script, folder / top)
    sources = [folder / f"{top}.v" for top in (DIE, TOP)]
    # Yosys passes parameters to a black box, and the exported die has none.
    ring = sources[1]
    ring.write_text(re.sub(rf"(?s)\b{DIE} #\(.*?\n  \)", DIE, ring.read_text()))
    icarus = find_tool("iverilog").path
    run_tool([icarus, "-g2005", "-tnull", "-s", TOP, *sources], folder / "icarus.log")
    return sources


def run_exactly(program: Path, machine: Machine, name: str, network: Network) -> None:
    """Raises unless every output of every frame equals the integer graph's."""
    with tempfile.TemporaryDirectory() as folder:
        model, samples = network.write(Path(folder))
        graph = quantize_model(import_model(model), calibration=samples, method="minmax").graph
    bundle = build_bundle(graph, machine)
    shape = (FRAMES, graph.input.height, graph.input.width, graph.input.channels)
    inputs = np.random.default_rng(0).integers(-128, 128, shape)
    with RtlMachine(program) as rtl:
        rtl.start(bundle)
        results = list(rtl.run(map(bundle.input.to_stream, inputs), PATIENCE_CYCLES))
    for frame, (stored, result) in enumerate(zip(inputs, results, strict=True)):
        if result.aborted:
            raise QuadringError(f"The export aborts frame {frame} of {name}: {result.aborted}.")
        expected = run_graph(graph, stored)
        for output, actual in zip(graph.outputs, bundle.split_results(result.data), strict=True):
            if not np.array_equal(actual, expected[output.name]):
                raise QuadringError(
                    f"On the export, {output.name} of {name} is wrong in frame {frame}."
                )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m ci.synthesis.verilog", description=__doc__)
    parser.add_argument("--dies", type=int, default=Machine().dies, help="dies in the ring")
    machine = Machine(dies=parser.parse_args().dies)
    sources = export(machine, cache_root() / "verilog")
    print("Wrote", " and ".join(map(str, sources)), flush=True)
    program = exported_program(sources, machine.dies)
    networks = {
        "the example network": example_network(0),
        "a small detector": yolo_like_network(0, (32, 32), classes=20, keep=10),
    }
    for name, network in networks.items():
        run_exactly(program, machine, name, network)
        print(f"{FRAMES} frames of {name} are bit-exact on the export", flush=True)


if __name__ == "__main__":
    try:
        main()
    except QuadringError as error:
        sys.exit(str(error))
