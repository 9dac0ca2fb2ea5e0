"""Installs the committed tree as users do, and uses it from outside the checkout.

It needs the network, because the dependencies and the EDA tools are installed afresh.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BENCH = "d2d_crc32c_stream"

FROM_PYTHON = """
import numpy as np, quadring
from quadring.examples import write_example_network
model, samples = write_example_network(".", 0)
np.save("input.npy", np.load(samples)[0])
quadring.compile(model, "from_python", calibrate=samples, dies=1)
(frame,) = quadring.load("from_python").run("input.npy").frames
assert frame.status == "completed" and frame.outputs
"""


def check(scratch: Path) -> None:
    programs = scratch / "venv/bin"
    inherited = ("QUADRING_", "PYTHONPATH", "VIRTUAL_ENV")
    environment = {k: v for k, v in os.environ.items() if not k.startswith(inherited)}
    environment["XDG_CACHE_HOME"] = str(scratch / "cache")

    def run(program: str, *arguments: object) -> None:
        command = [programs / program, *map(str, arguments)]
        print("+", program, *(str(each).strip().split("\n")[0] for each in arguments), flush=True)
        if subprocess.run(command, cwd=scratch, env=environment, check=False).returncode:
            sys.exit("The package check failed.")

    def use() -> None:
        run("quadring", "--version")
        run("python", "-c", FROM_PYTHON)
        calibration = "--calibrate", "example_calibration.npy"
        run("quadring", "compile", "example.onnx", "-o", "bundle", *calibration, "--dies", 1)
        run("quadring", "run", "bundle", "input.npy", "-o", "results", "--on", "rtl", "--check")
        run("quadring-dv", "regression", "--dut", BENCH, "--jobs", 1)
        run("quadring", "demo", "--dies", 1)
        if not json.loads((scratch / "demo/detections.json").read_text())["detections"]:
            sys.exit("The demo found nothing.")

    subprocess.run([sys.executable, "-m", "venv", programs.parent], check=True)
    run("pip", "install", "--quiet", "--no-compile", f"git+{ROOT.as_uri()}")
    use()
    if not (scratch / "cache/quadring/tools/bin/verilator").exists():
        sys.exit("Verilator was not installed into the user's cache.")

    run("pip", "uninstall", "--quiet", "--yes", "quadring")
    run("pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", "dist", ROOT)
    run("pip", "install", "--quiet", *scratch.glob("dist/*.whl"))
    use()
    print("The package works from a git URL and from a wheel.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="quadring-package.") as folder:
        check(Path(folder))
