"""Installs the last commit as users do, and follows today's manual and the release's with it.

It needs the network, because the dependencies and the EDA tools are installed afresh.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from manual.blocks import PAGES, RELEASED_PAGES, ROOT, ManualError, Role, blocks_of, needs_checkout
from manual.reader import follow

INSTALLING = "docs/installing.md"
GETTING_STARTED = "docs/getting-started.md"
PYTHON_API = "docs/python-api.md"
EVERY_PAGE = (*PAGES, *RELEASED_PAGES)


class Newcomer:
    """A clone, and the environment beside it that the page on installing makes."""

    def __init__(self, scratch: Path) -> None:
        self.scratch, self.clone, self.venv = scratch, scratch / "quadring", scratch / "venv"
        self.failures: list[str] = []
        inherited = ("QUADRING_", "PYTHONPATH", "VIRTUAL_ENV", "MAKE", "MFLAGS")
        self.variables = {k: v for k, v in os.environ.items() if not k.startswith(inherited)}
        self.variables["XDG_CACHE_HOME"] = str(scratch / "cache")

    def environment(self, venv: Path) -> dict[str, str]:
        return self.variables | {"PATH": f"{venv}/bin{os.pathsep}{self.variables['PATH']}"}

    def run(self, *command: str | Path, folder: Path) -> None:
        environment = self.environment(self.venv)
        if subprocess.run(command, cwd=folder, env=environment, check=False).returncode:
            sys.exit(f"The package check failed at: {' '.join(map(str, command))}")

    def install(self) -> None:
        if not self.clone.exists():
            self.run("git", "clone", "--quiet", ROOT, self.clone, folder=self.scratch)
        self.run("git", "fetch", "--quiet", ROOT, "HEAD", folder=self.clone)
        self.run("git", "checkout", "--quiet", "-fB", "main", "FETCH_HEAD", folder=self.clone)
        if self.venv.exists():  # it may hold an earlier commit, under the same version number
            self.run("pip", "uninstall", "--quiet", "--yes", "quadring", folder=self.scratch)
        follow(blocks_of(INSTALLING), self.clone, self.variables)

    def install_wheel(self) -> None:
        (wheel,) = self.clone.glob("dist/*.whl")
        self.run("pip", "install", "-q", "--no-deps", "--force-reinstall", wheel, folder=self.clone)

    def read(self, page: str) -> Path:
        """Starts from a clean checkout or an empty folder, and returns that."""
        if needs_checkout(page):
            folder, venv = self.clone, self.clone / ".venv"
            self.run("sh", "-c", "git reset -q --hard && git clean -qfd", folder=folder)
        else:
            folder, venv = self.scratch / "empty folder", self.venv
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
        started = time.monotonic()
        try:
            follow(blocks_of(page), folder, self.environment(venv))
        except ManualError as error:
            print(error)
            self.failures.append(page)
        print(f"{time.monotonic() - started:5.0f} s  {page}", flush=True)
        return folder


def check(scratch: Path, pages: Sequence[str]) -> None:
    user = Newcomer(scratch)
    user.install()
    for page in pages:
        if page != INSTALLING and blocks_of(page):
            folder = user.read(page)
        if page == PYTHON_API:  # its files are those that the docstrings' examples name
            user.run("python", ROOT / "ci/manual/docstrings.py", "quadring", folder=folder)
    if GETTING_STARTED in pages:
        if not (scratch / "cache/quadring/tools/bin/verilator").exists():
            sys.exit("Verilator was not installed into the user's cache.")
        user.install_wheel()
        folder = user.read(GETTING_STARTED)
        user.run("sh", "-c", "quadring-dv list > tests.txt", folder=folder)  # loads every bench
        if not json.loads((folder / "demo/detections.json").read_text())["detections"]:
            sys.exit("The demo found nothing.")

    for block in (block for page in pages for block in blocks_of(page)):
        if block.role == Role.NOT_RUN:
            print(f"Not run: {block.place}: {block.argument}")
    if user.failures:
        sys.exit(f"These pages do not work as they say: {', '.join(user.failures)}")
    print("The manual's examples work.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="*", metavar="PAGE", help="such as docs/oasm.md")
    meaning = "keep the installation in this folder, and use it again next time"
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help=meaning)
    options = parser.parse_args()
    if unknown := sorted(set(options.pages) - set(EVERY_PAGE)):
        parser.error(f"{unknown[0]} is not a page of the manual")
    with tempfile.TemporaryDirectory(prefix="quadring-package.") as temporary:
        # The check resets its clone and empties a folder, so it works below a name of its own.
        scratch = (options.keep or Path(temporary)).resolve() / "package-check"
        scratch.mkdir(parents=True, exist_ok=True)
        try:
            check(scratch, options.pages or EVERY_PAGE)
        except ManualError as error:
            sys.exit(str(error))


if __name__ == "__main__":
    main()
