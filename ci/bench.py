"""Measures a detector from compile to RTL, through the same commands that users run."""

import json
import os
import platform
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from quadring.run.harness import harness_program
from quadring.spec.machine import Machine
from quadring.toolchain import cache_root

FRAMES = 6
FOLDER = cache_root() / "bench"


class Row(NamedTuple):
    measure: str
    value: float
    unit: str
    method: str


def quadring(*arguments: object) -> tuple[float, float]:
    """A command's seconds on the clock, and its peak memory in MiB."""
    print("quadring", *arguments[:2], "...", file=sys.stderr)
    start = time.perf_counter()
    command = [str(Path(sys.executable).with_name("quadring")), *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(process.returncode)
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def run(name: str, images: list[Path], on: str) -> tuple[dict[str, Any], float]:
    seconds, _ = quadring("run", FOLDER / "bundle", *images, "-o", FOLDER / name, "--on", on)
    return json.loads((FOLDER / name / "run.json").read_text()), seconds


def measure(data: Path) -> list[Row]:
    images = sorted((data / "coco/images").iterdir())[:FRAMES]
    model, calibration = data / "models/yolo26n_512.onnx", data / "coco/calibration"
    seconds, memory = quadring(
        "compile", model, "-o", FOLDER / "bundle", "--calibrate", calibration
    )
    _, model_seconds = run("model", images, "model")
    harness_program(Machine())
    stream, rtl_seconds = run("stream", images, "rtl")
    (lone,) = run("lone", images[:1], "rtl")[0]["frames"]

    ends = [frame["end_cycle"] for frame in stream["frames"]]
    interval, latency = float(np.diff(ends[2:]).mean()), lone["end_cycle"] - lone["start_cycle"]
    exact = sum(
        (FOLDER / "stream" / frame["output"]).read_bytes()
        == (FOLDER / "model" / frame["output"]).read_bytes()
        for frame in stream["frames"]
    )
    utilisation = 100 * stream["macs"] / (interval * stream["multipliers"])
    heaviest = sorted(stream["layers"], key=lambda layer: -layer["macs"])[:2]
    streamed, process = f"{FRAMES} frames on the RTL", "the whole command"
    return [
        Row("Compile time", seconds, "s", process),
        Row("Compile memory", memory, "MiB", "its peak resident size"),
        Row("Machine model", model_seconds / FRAMES, "s a frame", f"{process}, {FRAMES} frames"),
        Row("RTL simulation", ends[-1] / rtl_seconds, "cycles/s", f"{process}, {streamed}"),
        Row("Frames equal to the model's", exact, f"of {FRAMES}", streamed),
        Row("Interval", interval, "cycles", f"{streamed}, from the third"),
        Row("Predicted interval", stream["predicted_interval"], "cycles", "the compiler's"),
        Row("Utilisation", utilisation, "%", "MACs / (interval × multipliers)"),
        Row("Latency", latency, "cycles", "a lone frame on the RTL"),
        Row("Predicted latency", stream["predicted_latency"], "cycles", "the compiler's"),
        Row("Deadline misses", stream["deadline_misses"], "", streamed),
        Row("RAM a die", stream["ram_bytes_per_die"] / 2**20, "MiB", "every sync_ram"),
        *(
            Row(f"Useful MACs in {layer['name']}", 100 * layer["utilization"], "%", "its counters")
            for layer in heaviest
        ),
    ]


def main() -> None:
    if not os.environ.get("QUADRING_DATA"):
        sys.exit("Set QUADRING_DATA to a folder with models/ and coco/; see docs/figures.md.")
    rows = measure(Path(os.environ["QUADRING_DATA"]))
    lines = ["| Measure | Value | Method |", "| --- | --- | --- |"]
    for name, value, unit, method in rows:
        number = f"{value:,.0f}" if value >= 1000 or isinstance(value, int) else f"{value:.2f}"
        lines.append(f"| {name} | {f'{number} {unit}'.strip()} | {method} |")
    host = {"machine": platform.machine(), "cores": len(os.sched_getaffinity(0))}
    report = {"format_version": 1, "host": host, "rows": [row._asdict() for row in rows]}
    (FOLDER / "bench.json").write_text(json.dumps(report, indent=1) + "\n")
    (FOLDER / "bench.md").write_text("\n".join(lines) + "\n")
    print(*lines, f"Wrote {FOLDER / 'bench.json'}", sep="\n")


if __name__ == "__main__":
    main()
