"""Installs the pinned EDA tools from conda-forge, without conda and without root."""

import platform
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from quadring.errors import QuadringError
from quadring.toolchain.aliases import plain_path
from quadring.toolchain.locking import file_lock

CHANNEL = "conda-forge"
PINS = ("verilator=5.052", "iverilog=13", "yosys=0.69", "ccache=4.14", "lz4-c=1.10", "zlib=1.3")
LOCK_FILE = Path(__file__).with_name(f"linux-{platform.machine().removeprefix('x86_')}.lock")


def wanted_packages() -> Sequence[str]:
    """The exact builds in the lock file. A platform that has none gets only `PINS`."""
    if not LOCK_FILE.exists():
        return PINS
    return [line for line in LOCK_FILE.read_text().splitlines() if not line.startswith("#")]


def ensure_installed(prefix: Path) -> None:
    """Returns at once if `prefix` is complete. The stamp is written last, so a retry resumes."""
    stamp, location = prefix / ".installed", str(plain_path(prefix))
    wanted = "\n".join((location, *wanted_packages()))

    def is_complete() -> bool:
        return stamp.is_file() and stamp.read_text() == wanted

    if is_complete():
        return
    with file_lock(prefix / ".lock"):
        if is_complete():
            return
        print(f"Installing Verilator, Icarus Verilog and Yosys into {prefix}", file=sys.stderr)
        # Installed files hold their own location, so a moved folder is linked afresh.
        moved = stamp.is_file() and stamp.read_text().partition("\n")[0] != location
        try:
            _install(prefix, reinstall=moved)
        except Exception as error:  # rattler's exceptions share no base class
            raise QuadringError(
                f"The EDA tools could not be installed from {CHANNEL}: {error}\n"
                "Run the command again to resume, or set QUADRING_TOOLS=system to use your own."
            ) from error
        stamp.write_text(wanted)


def write_lock() -> None:
    """Solves `PINS` afresh for this platform."""
    builds = sorted(f"{r.name.normalized} =={r.version} {r.build}\n" for r in _solve(PINS))
    heading = "# Every conda-forge package in .tools. `make lock` writes this file again.\n"
    LOCK_FILE.write_text(heading + "".join(builds))


def _solve(packages: Sequence[str]) -> list[Any]:
    # Imported here because every simulation loads this package and none of them installs.
    import asyncio

    import rattler

    system = rattler.VirtualPackage.detect()
    return asyncio.run(rattler.solve([CHANNEL], packages, virtual_packages=system))


def _install(prefix: Path, *, reinstall: bool) -> None:
    import asyncio

    import rattler

    records = _solve(wanted_packages())
    linking = rattler.install(
        records,
        target_prefix=prefix,
        alternative_target_prefix=plain_path(prefix),
        reinstall_packages={r.name.normalized for r in records} if reinstall else None,
        show_progress=sys.stderr.isatty(),
    )
    asyncio.run(linking)
