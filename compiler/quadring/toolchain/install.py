"""Installs the pinned EDA tools from conda-forge, without conda and without root."""

import sys
from pathlib import Path

from quadring.errors import QuadringError
from quadring.toolchain.locking import file_lock

CHANNEL = "conda-forge"
PINS = ("verilator=5.052", "iverilog=13", "yosys=0.69", "ccache=4.14", "lz4-c=1.10", "zlib=1.3")


def ensure_installed(prefix: Path) -> None:
    """Returns at once if `prefix` is complete. The stamp is written last, so a retry resumes."""
    stamp = prefix / ".installed"
    wanted = "\n".join((str(prefix), *PINS))

    def is_complete() -> bool:
        return stamp.is_file() and stamp.read_text() == wanted

    if is_complete():
        return
    with file_lock(prefix / ".lock"):
        if is_complete():
            return
        print(f"Installing Verilator, Icarus Verilog and Yosys into {prefix}", file=sys.stderr)
        # Installed files hold their own location, so a moved folder is linked afresh.
        moved = stamp.is_file() and stamp.read_text().partition("\n")[0] != str(prefix)
        try:
            _install(prefix, reinstall=moved)
        except Exception as error:  # rattler's exceptions share no base class
            raise QuadringError(
                f"The EDA tools could not be installed from {CHANNEL}: {error}\n"
                "Run the command again to resume, or set QUADRING_TOOLS=system to use your own."
            ) from error
        stamp.write_text(wanted)


def _install(prefix: Path, *, reinstall: bool) -> None:
    # Imported here because every simulation loads this package and none of them installs.
    import asyncio

    import rattler

    async def solve_and_link() -> None:
        records = await rattler.solve(
            [CHANNEL], PINS, virtual_packages=rattler.VirtualPackage.detect()
        )
        await rattler.install(
            records,
            target_prefix=prefix,
            reinstall_packages={r.name.normalized for r in records} if reinstall else None,
            show_progress=sys.stderr.isatty(),
        )

    asyncio.run(solve_and_link())
