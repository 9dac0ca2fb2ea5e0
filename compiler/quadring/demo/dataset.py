"""Writes the demo's detector, with generated images to calibrate it and to measure it on."""

import argparse
import shutil
from pathlib import Path

from quadring.demo.shapes import Split, scene
from quadring.demo.steps import calibration_scenes, shapes_detector

_HELD_OUT = 200


def write_dataset(folder: Path, count: int = _HELD_OUT) -> None:
    """`detector.onnx`, `calibration/`, and held-out `images/` with their boxes in `labels/`."""
    for name in ("calibration", "images", "labels"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    shutil.copyfile(shapes_detector(), folder / "detector.onnx")
    for index, picture in enumerate(calibration_scenes()):
        picture.save(folder / f"calibration/{index:03}.png", compress_level=1)
    for index in range(count):
        picture, objects = scene(Split.HELD_OUT, index)
        picture.save(folder / f"images/{index:03}.png", compress_level=1)
        lines = (
            f"{label:.0f} {(x0 + x1) / 2:.5f} {(y0 + y1) / 2:.5f} {x1 - x0:.5f} {y1 - y0:.5f}\n"
            for x0, y0, x1, y1, label in objects
        )
        (folder / f"labels/{index:03}.txt").write_text("".join(lines))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m quadring.demo.dataset", description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument(
        "--count", type=int, default=_HELD_OUT, metavar="N", help="how many images to measure it on"
    )
    options = parser.parse_args()
    write_dataset(options.folder, options.count)


if __name__ == "__main__":
    main()
