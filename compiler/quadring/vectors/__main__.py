"""Rewrites the checkout's `vectors/`, or the working directory's for an installed wheel."""

from pathlib import Path

from quadring.toolchain.paths import checkout_root
from quadring.vectors import BUILDERS, render

if __name__ == "__main__":
    folder = (checkout_root() or Path()) / "vectors"
    folder.mkdir(exist_ok=True)
    for name in BUILDERS:
        (folder / f"{name}.json").write_text(render(name))
        print(f"wrote vectors/{name}.json")
