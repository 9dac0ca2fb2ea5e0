"""Creates .venv from requirements.txt. Needs nothing but the standard library.

The stamp is written last, so an interrupted install carries on when it is run again.
"""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
STAMP = VENV / ".installed"
OPTIMISED_PYTHON = VENV / "optimised"
OLDEST_PYTHON = (3, 11)


def fingerprint() -> str:
    """Changes with the pins, and when the checkout moves: a venv holds absolute paths."""
    package = (ROOT / "pyproject.toml").read_bytes().partition(b"[tool.ruff]")[0]
    pins = (ROOT / "requirements.txt").read_bytes()
    return hashlib.sha256(pins + package + bytes(ROOT)).hexdigest()


def create(python: Path, *options: str) -> None:
    """Gives .venv this interpreter, and keeps the packages that it has."""
    for link in VENV.glob("bin/python*"):
        link.unlink()
    subprocess.run([python, "-m", "venv", *options, VENV], check=True)


def optimise() -> None:
    """A bench spends most of its time in Python. `QUADRING_TOOLS` rules conda-forge out."""
    is_optimised = "--enable-optimizations" in sysconfig.get_config_var("CONFIG_ARGS")
    if is_optimised or os.environ.get("QUADRING_TOOLS"):
        return
    shutil.rmtree(OPTIMISED_PYTHON, ignore_errors=True)
    command = [VENV / "bin/python", ROOT / "ci/optimised_python.py", OPTIMISED_PYTHON]
    if subprocess.run(command, check=False).returncode == 0:
        create(OPTIMISED_PYTHON / "bin/python3", "--without-pip")


def install() -> None:
    print("Installing the Python packages into .venv", file=sys.stderr)
    pip = [str(VENV / "bin/python"), "-m", "pip", "--disable-pip-version-check", "--quiet"]
    created = VENV / ".created"
    is_new_here = not created.exists() or created.read_text() != str(ROOT)
    # Scripts of a moved venv name the old interpreter, so all are written again.
    force = ["--force-reinstall"] if is_new_here and created.exists() else []
    if is_new_here:
        create(Path(sys.executable).resolve())
    # Python compiles a module when it first imports it, and most are never imported.
    packages = ["--no-compile", "-r", "requirements.txt", *force]
    for arguments in (packages, ["--no-deps", "--editable", "."]):
        subprocess.run([*pip, "install", *arguments], cwd=ROOT, stdout=sys.stderr, check=True)
    if is_new_here:
        optimise()
    created.write_text(str(ROOT))


def main() -> None:
    if sys.version_info < OLDEST_PYTHON:
        found = sys.version.split()[0]
        sys.exit(f"Python {found} is too old. Name 3.11 or later: make PYTHON=python3.11")
    VENV.mkdir(exist_ok=True)
    with (VENV / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if STAMP.exists() and STAMP.read_text() == fingerprint():
            return
        try:
            install()
        except (subprocess.CalledProcessError, KeyboardInterrupt):
            sys.exit("The Python packages were not installed. Run `make setup` to carry on.")
        STAMP.write_text(fingerprint())


if __name__ == "__main__":
    main()
