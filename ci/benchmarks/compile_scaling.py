"""Measures how compile time and memory grow when a graph is ten times as deep."""

import multiprocessing
import tempfile
import time
from pathlib import Path

import numpy as np

import quadring
from benchmarks.kept import kept
from benchmarks.rows import Row
from quadring.examples import Builder, Network

BLOCKS = 8
DEEPER = 10
SIDE = 64
WIDTH = 32


def deep_network(blocks: int) -> Network:
    """Each block splits, runs a residual bottleneck on one half, and joins: three layers."""
    net = Builder(np.random.default_rng(0), (1, 3, SIDE, SIDE))
    x = net.silu(net.conv(net.input, WIDTH, 3, strides=[2, 2]))
    for _ in range(blocks):
        kept, y = net.split(x, WIDTH // 2, WIDTH // 2)
        inner = net.silu(net.conv(net.silu(net.conv(y, WIDTH // 2, 3)), WIDTH // 2, 3))
        x = net.node("Tanh", net.conv(net.concat(kept, net.node("Add", y, inner)), WIDTH))
    return net.finish(x)


def _peak_mib() -> float:
    """`ru_maxrss` would start at the peak of the process that started this one."""
    peak = Path("/proc/self/status").read_text().partition("VmHWM:")[2]
    return int(peak.split()[0]) / 1024


def _compile(warm_up: tuple[Path, Path], files: tuple[Path, Path]) -> dict[str, float]:
    """A first, tiny compile loads the libraries, whose fixed cost would flatter the ratios."""
    quadring.compile(warm_up[0], calibrate=warm_up[1])
    idle, start = _peak_mib(), time.process_time()
    model = quadring.compile(files[0], calibrate=files[1])
    seconds, peak = time.process_time() - start, _peak_mib()
    return {
        "layers": len(model.report["layers"]),
        "cpu_seconds": seconds,
        "peak_mib": peak,
        "added_mib": peak - idle,
    }


def _measure() -> list[Row]:
    """Each compile has a new process."""
    context = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as scratch, context.Pool(1, maxtasksperchild=1) as pool:
        warm_up, *graphs = (
            deep_network(count).write(Path(scratch), f"blocks{count}")
            for count in (0, BLOCKS, DEEPER * BLOCKS)
        )
        shallow, deep = (pool.apply(_compile, (warm_up, files)) for files in graphs)

    def growth(what: str, key: str, unit: str) -> Row:
        ends = (f"{each[key]:.1f} {unit} for {each['layers']} layers" for each in (shallow, deep))
        return Row(what, deep[key] / shallow[key], "×", ", ".join(ends), at_most=15)

    return [
        growth("Compile time, ten times as deep", "cpu_seconds", "CPU-seconds"),
        growth("Peak memory", "peak_mib", "MiB"),
        growth("Of it, what the compile adds", "added_mib", "MiB"),
    ]


def rows() -> list[Row]:
    return kept("compile_scaling", "chains", _measure)
