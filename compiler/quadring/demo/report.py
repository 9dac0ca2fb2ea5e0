"""Says what the demo found and what it cost, in lines of text and in files."""

import json
from dataclasses import asdict
from pathlib import Path

import jinja2
import numpy as np

from quadring.bundle.storage import check_destination
from quadring.demo.drawing import draw_detections
from quadring.demo.steps import Demo
from quadring.files import check_replaceable, json_object
from quadring.run.folder import check_results_folder

PICTURE, DETECTIONS, PAGE, BUNDLE = "detections.png", "detections.json", "report.html", "bundle"
FORMAT_VERSION = 1

_BEST_CLASSES = 5


def findings(demo: Demo) -> list[str]:
    (frame,) = demo.run.frames
    if frame.status == "aborted":
        return [f"The dies aborted the frame: {frame.cause}."]
    if demo.detections is not None:
        return [
            f"{each.score:.2f}  {each.name:14} " + " ".join(f"{side:5.0f}" for side in each.box)
            for each in demo.detections
        ] or ["Nothing was found. Lower --score, or check --mean, --std and --bgr."]
    shapes = ", ".join(f"{name} {list(array.shape)}" for name, array in frame.outputs.items())
    lines = [f"The model gives {shapes}, which is no detector's head, so there are no boxes."]
    first, *others = (np.squeeze(array) for array in frame.outputs.values())
    if first.ndim == 1 and not others:
        lines.append("Taken as a classifier's scores, the highest are:")
        for label in np.argsort(-first, kind="stable")[:_BEST_CLASSES].tolist():
            lines.append(f"{first[label]:8.3f}  {demo.class_names.get(label, f'class {label}')}")
    return lines


def facts(demo: Demo) -> dict[str, str]:
    report, (frame,), compiled = demo.run.report, demo.run.frames, demo.model.report
    port = f"the camera's pins, as {report['camera']}" if report["camera"] else "the tensor port"
    host = len(compiled["host_ops"])
    # A layer has an entry for each die that shares it.
    layers = {(layer.get("part"), layer["output"]) for layer in compiled["layers"]}
    found = {
        "Image": f"{demo.picture.width}x{demo.picture.height}, through {port}",
        "Network": f"{report['macs']:,} MACs in {len(layers)} layers",
        "Dies": f"{demo.model.dies}, with {host or 'no'} operator{'s' * (host != 1)} on the host",
        "Interval": f"{report['predicted_interval']:,} cycles between streamed frames, predicted",
    }
    if frame.status == "completed" and frame.end_cycle and frame.start_cycle is not None:
        cycles = frame.end_cycle - frame.start_cycle
        found["RTL"] = f"{cycles:,} cycles, from the image's start to the last result"
        found["Check"] = "the RTL's result equals the machine model's, bit for bit"
    return found


def check_demo_folder(folder: Path, profile: bool) -> None:
    """Refuses a folder in which the demo would replace a file that no earlier one wrote."""
    check_results_folder(folder, [], profile=profile)
    check_destination(folder / BUNDLE)
    is_earlier_demo = {"format_version", "detections"} <= json_object(folder / DETECTIONS).keys()
    for file in (DETECTIONS, PICTURE):
        check_replaceable(folder / file, lambda _: is_earlier_demo)
    check_replaceable(folder / PAGE, lambda path: b" on Quadring</title>" in path.read_bytes())


def write_demo(demo: Demo, folder: Path) -> None:
    demo.run.save(folder)
    demo.model.save(folder / BUNDLE)
    draw_detections(demo.picture, demo.detections or ()).save(folder / PICTURE)
    found = None if demo.detections is None else [asdict(each) for each in demo.detections]
    width, height = demo.picture.size
    table = {
        "format_version": FORMAT_VERSION,
        "width": width,
        "height": height,
        "detections": found,
    }
    (folder / DETECTIONS).write_text(json.dumps(table, indent=1) + "\n")

    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    page = pages.get_template(PAGE).render(
        title=demo.title,
        picture=PICTURE,
        findings=findings(demo),
        facts=facts(demo),
        warnings=[*demo.model.warnings, *demo.run.warnings],
        layers=demo.run.report.get("layers", []),
    )
    (folder / PAGE).write_text(page, encoding="utf-8", errors="backslashreplace")
