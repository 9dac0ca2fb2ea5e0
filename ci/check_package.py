"""Installs the last commit as users do, and runs the manual's examples outside the checkout.

It needs the network, because the dependencies and the EDA tools are installed afresh.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def examples(page: str, language: str) -> str:
    """The page's fenced blocks. Its indented ones need the reader's own files."""
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    blocks = re.findall(rf"^```{language}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)
    if not blocks:
        sys.exit(f"docs/{page} has no {language} example.")
    return "".join(blocks)


def check(scratch: Path) -> None:
    inherited = ("QUADRING_", "PYTHONPATH", "VIRTUAL_ENV")
    environment = {k: v for k, v in os.environ.items() if not k.startswith(inherited)}
    environment["XDG_CACHE_HOME"] = str(scratch / "cache")
    environment["PATH"] = f"{scratch}/venv/bin{os.pathsep}{environment['PATH']}"

    def run(*command: str | Path, folder: Path = scratch) -> None:
        if subprocess.run(command, cwd=folder, env=environment, check=False).returncode:
            sys.exit("The package check failed.")

    def use(folder: Path) -> None:
        folder.mkdir()
        run("quadring", "--version")
        run("sh", "-exc", examples("getting-started.md", "sh"), folder=folder)
        run("python", "-c", examples("python-api.md", "python"), folder=folder)
        run("sh", "-exc", "quadring-dv list > tests.txt", folder=folder)  # loads every bench
        if not json.loads((folder / "demo/detections.json").read_text())["detections"]:
            sys.exit("The demo found nothing.")

    url = f"git+{ROOT.as_uri()}"
    run(sys.executable, "-m", "venv", "venv")
    run("pip", "install", "--quiet", url)
    use(scratch / "from git")
    if not (scratch / "cache/quadring/tools/bin/verilator").exists():
        sys.exit("Verilator was not installed into the user's cache.")

    run("pip", "uninstall", "--quiet", "--yes", "quadring")
    run("pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", "dist", url)
    run("pip", "install", "--quiet", *scratch.glob("dist/*.whl"))
    use(scratch / "from a wheel")
    print("The package works from a git URL and from a wheel.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="quadring-package.") as folder:
        check(Path(folder))
