"""Creates .venv from requirements.txt. Needs nothing but the standard library.

The stamp is written last, so an interrupted install carries on when it is run again.
"""

import fcntl
import hashlib
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
STAMP = VENV / ".installed"
OLDEST_PYTHON = (3, 11)


def fingerprint() -> str:
    """Changes with the pins, and when the checkout moves: a venv holds absolute paths."""
    package = (ROOT / "pyproject.toml").read_bytes().partition(b"[tool.ruff]")[0]
    pins = (ROOT / "requirements.txt").read_bytes()
    return hashlib.sha256(pins + package + bytes(ROOT)).hexdigest()


def install() -> None:
    print("Installing the Python packages into .venv", file=sys.stderr)
    pip = [str(VENV / "bin/python"), "-m", "pip", "--disable-pip-version-check", "--quiet"]
    created = VENV / ".created"
    if not created.exists() or created.read_text() != str(ROOT):
        # Scripts of a moved venv name the old interpreter, so all are written again.
        force = ["--force-reinstall"] if created.exists() else []
        subprocess.run([sys.executable, "-m", "venv", str(VENV)], check=True)
    else:
        force = []
    for arguments in (["-r", "requirements.txt", *force], ["--no-deps", "--editable", "."]):
        subprocess.run([*pip, "install", *arguments], cwd=ROOT, stdout=sys.stderr, check=True)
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
