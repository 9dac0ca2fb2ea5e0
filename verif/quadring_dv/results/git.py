"""Asks git a question, without taking the locks that would disturb the user's own commands."""

import os
import subprocess
from pathlib import Path


def git_output(folder: Path, *arguments: str) -> str | None:
    """None if the command fails."""
    command = ["git", "--no-optional-locks", *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, check=False)
    return None if done.returncode else os.fsdecode(done.stdout)
