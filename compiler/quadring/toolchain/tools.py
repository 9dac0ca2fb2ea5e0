"""Finds the EDA tools: the pinned ones, or the user's own when `QUADRING_TOOLS` is set.

`QUADRING_TOOLS=system` takes them from `PATH`. Any other value is a folder with a `bin/` in it.
"""

import functools
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from quadring.errors import QuadringError
from quadring.toolchain.aliases import plain_path
from quadring.toolchain.install import ensure_installed
from quadring.toolchain.paths import cache_root, pinned_tools_root
from quadring.toolchain.settings import settings


@dataclass(frozen=True)
class Tool:
    path: Path
    version: str


@dataclass(frozen=True)
class Requirement:
    version_flag: str
    oldest: str
    reason: str


REQUIREMENTS = {
    "verilator": Requirement("--version", "5.036", "cocotb 2.1 needs it"),
    "iverilog": Requirement("-V", "13.0", "older releases reject the RTL"),
    "vvp": Requirement("-V", "13.0", "it must match iverilog"),
    "yosys": Requirement("-V", "0.69", "the RTL is read with read_slang"),
}
_NO_REQUIREMENT = Requirement("--version", "0", "")


def tool_prefix() -> Path | None:
    """The folder with the tools' `bin`, `include` and `lib`, or None if they come from `PATH`."""
    choice = settings().get("QUADRING_TOOLS")
    if not choice:
        ensure_installed(pinned_tools_root())
        return plain_path(pinned_tools_root())
    if choice == "system":
        return None
    if not (Path(choice) / "bin").is_dir():
        raise QuadringError(
            f"QUADRING_TOOLS={choice} has no bin folder. Name the folder that holds it, "
            "or `system` for the tools on PATH."
        )
    return plain_path(Path(choice).resolve())


def tool_environment() -> dict[str, str]:
    """The whole environment in which to run a tool."""
    environment = dict(settings())
    prefix = tool_prefix()
    # The pinned tools bring a Python of their own, which must not shadow this one.
    folders = [str(Path(sys.executable).parent), *([str(prefix / "bin")] if prefix else [])]
    environment["PATH"] = os.pathsep.join([*folders, settings().get("PATH", os.defpath)])
    # Variables of an enclosing make would override those of Verilator's makefiles.
    for name in ("MAKEFLAGS", "MFLAGS", "MAKELEVEL", "MAKEOVERRIDES"):
        environment.pop(name, None)
    if not settings().get("QUADRING_TOOLS"):
        environment.pop("VERILATOR_ROOT", None)
    if prefix and prefix != prefix.resolve() and (prefix / "share/verilator").is_dir():
        # Verilator's script would follow the link, and give the real path to a shell unquoted.
        environment["VERILATOR_ROOT"] = str(prefix / "share/verilator")
        environment["VERILATOR_BIN"] = str(prefix / "bin/verilator_bin")
    if shutil.which("ccache", path=environment["PATH"]):
        environment.setdefault("OBJCACHE", "ccache")
        environment.setdefault("CCACHE_DIR", str(cache_root() / "ccache"))
        # Copying the precompiled header would be a tenth of a small build.
        environment.setdefault("CCACHE_HARDLINK", "1")
        environment.setdefault("CCACHE_SLOPPINESS", "pch_defines,time_macros")
    return environment


def find_tool(name: str) -> Tool:
    """Locates a program, installing the pinned tools first if they are the ones in use."""
    search_path = tool_environment()["PATH"]
    found = shutil.which(name, path=search_path)
    if found is None:
        raise QuadringError(
            f"{name} was not found. Install it, or unset QUADRING_TOOLS to use the pinned tools."
        )
    return _checked(name, Path(found))


@functools.cache
def _checked(name: str, path: Path) -> Tool:
    requirement = REQUIREMENTS.get(name, _NO_REQUIREMENT)
    result = subprocess.run(
        [path, requirement.version_flag],
        env=tool_environment(),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    match = re.search(r"\d+\.\d+", result.stdout + result.stderr)
    if match is None:
        raise QuadringError(f"{name} at {path} did not report a version. Check that it runs.")
    if _release(match[0]) < _release(requirement.oldest):
        raise QuadringError(
            f"{name} {match[0]} at {path} is too old: {requirement.oldest} or later is required, "
            f"because {requirement.reason}. Upgrade it, or unset QUADRING_TOOLS to use the pinned "
            "tools."
        )
    return Tool(path, match[0])


def _release(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in version.split("."))
