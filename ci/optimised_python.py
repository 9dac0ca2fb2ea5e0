"""Installs conda-forge's build of this release of Python into the folder that is named.

It is built with profile-guided optimisation, which pyenv's Python and Debian's libpython lack.
"""

import asyncio
import sys
from pathlib import Path

import rattler


async def install(prefix: Path) -> None:
    release = f"python {sys.version_info.major}.{sys.version_info.minor}.*"
    wanted = [release, f"python_abi * *_cp{sys.version_info.major}{sys.version_info.minor}"]
    system = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], wanted, virtual_packages=system)
    await rattler.install(records, target_prefix=prefix, show_progress=False)


if __name__ == "__main__":
    try:
        asyncio.run(install(Path(sys.argv[1])))
    except Exception as error:  # rattler's exceptions share no base class
        sys.exit(f"conda-forge's faster Python was not installed, so .venv keeps yours: {error}")
