"""A bundle on disk: a folder whose manifest has a format version and every file's checksum."""

import hashlib
import json
import shutil
import tempfile
from dataclasses import asdict
from functools import partial
from itertools import count, takewhile
from os.path import realpath
from pathlib import Path
from typing import Any

from quadring.bundle.contents import Bundle, DieImage, StreamTensor
from quadring.bundle.listing import oasm_listing, uop_listing
from quadring.errors import QuadringError
from quadring.files import check_writable, replace_folder
from quadring.onnx_import.size_limits import MAX_FILE_BYTES
from quadring.profile.page import FILE as PAGE
from quadring.profile.page import profile_page
from quadring.profile.timeline import FILE as TIMELINE
from quadring.quantize.interface import AFTER_FILE, BEFORE_FILE, DESCRIPTION_FILE
from quadring.spec.machine import MAX_DIES, Machine
from quadring.spec.registers import LoadTarget
from quadring.spec.uop import Queue

FORMAT = "quadring-bundle"
FORMAT_VERSION = 1
# The same but for a packed input, which a host that knows only format 1 would lay out wrongly.
PACKED_FORMAT_VERSION = 2
# For a machine with external memory. The input may be packed too.
EXTERNAL_FORMAT_VERSION = 3
# A chain, which holds a bundle for each of its parts.
CHAIN_FORMAT_VERSION = 4
MANIFEST = "manifest.json"
EXTERNAL_IMAGE = "external.bin"
_HOST_FOLDER = "host/"


def _memory_file(die: int, target: LoadTarget) -> str:
    return f"d{die}.{target.name.lower()}.bin"


def part_folder(number: int) -> str:
    return f"part{number}"


def step_file(number: int) -> str:
    return f"{_HOST_FOLDER}step{number}.onnx"


def _checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _manifest_checksum(manifest: dict[str, Any]) -> str:
    """Of the contents, not the text, so that reformatting the file does no harm."""
    return _checksum(json.dumps(manifest, sort_keys=True).encode())


def _described(tensor: StreamTensor) -> dict[str, Any]:
    return {key: value for key, value in asdict(tensor).items() if key != "packed" or value}


def _format_version(bundle: Bundle) -> int:
    """The oldest that can hold it."""
    if bundle.machine.external_memory:
        return EXTERNAL_FORMAT_VERSION
    return PACKED_FORMAT_VERSION if bundle.input.packed else FORMAT_VERSION


def bundle_files(bundle: Bundle) -> dict[str, bytes]:
    files = {_HOST_FOLDER + name: data for name, data in bundle.host_files.items()}
    for index, die in enumerate(bundle.dies):
        files |= {_memory_file(index, target): data for target, data in die.memories.items()}
        files[f"d{index}.uop"] = uop_listing(die).encode()
        files[f"d{index}.oasm"] = oasm_listing(die).encode()
    files[TIMELINE] = bundle.timeline.encode()
    files[PAGE] = profile_page(bundle.machine, bundle.report).encode(errors="backslashreplace")
    machine, external = asdict(bundle.machine), {}
    if bundle.machine.external_memory:
        files[EXTERNAL_IMAGE], external = (
            bundle.external_image,
            {"external_words": bundle.external_words},
        )
    else:
        del machine["external_memory"]
    description = {
        "machine": machine,
        **external,
        "input": _described(bundle.input),
        "outputs": [_described(output) for output in bundle.outputs],
        "result_bands": bundle.result_bands,
        "queues": [
            {queue.name.lower(): [uops.start, uops.stop] for queue, uops in die.queues.items()}
            for die in bundle.dies
        ],
        "camera_queue": [camera.start, camera.stop] if (camera := bundle.camera_queue) else None,
    }
    return with_manifest(files, _format_version(bundle), description | bundle.report)


def with_manifest(
    files: dict[str, bytes], version: int, description: dict[str, Any]
) -> dict[str, bytes]:
    manifest = {
        "format": FORMAT,
        "format_version": version,
        **description,
        "checksums": {name: _checksum(data) for name, data in sorted(files.items())},
    }
    manifest["manifest_checksum"] = _manifest_checksum(manifest)
    return files | {MANIFEST: (json.dumps(manifest, indent=1) + "\n").encode()}


def _read_manifest(folder: Path) -> dict[str, Any]:
    try:
        if (folder / MANIFEST).stat().st_size > MAX_FILE_BYTES:
            raise damaged(folder)
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        raise QuadringError(
            f"{folder} is not a bundle: it has no {MANIFEST}. Make one with `quadring compile`."
        ) from None
    except (ValueError, RecursionError):
        raise damaged(folder) from None
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise QuadringError(f"{folder} is not a Quadring bundle. Make one with `quadring compile`.")
    return manifest


def damaged(folder: Path, name: str = MANIFEST) -> QuadringError:
    return QuadringError(f"{folder}: {name} is missing or damaged. Compile the model again.")


def _has_part(folder: Path, number: int) -> bool:
    return (folder / part_folder(number) / _memory_file(0, LoadTarget.UOP)).exists()


def _own_files(folder: Path) -> set[str]:
    """Known by name, so that a bundle whose manifest is damaged can be compiled again."""
    if parts := [part_folder(n) for n in takewhile(partial(_has_part, folder), count())]:
        steps = map(step_file, range(2 * len(parts) + 1))
        return {
            MANIFEST,
            *steps,
            *(f"{p}/{name}" for p in parts for name in _own_files(folder / p)),
        }
    if not any((folder / _memory_file(0, target)).exists() for target in LoadTarget):
        return set()
    names = {MANIFEST, TIMELINE, PAGE, EXTERNAL_IMAGE}
    names |= {_HOST_FOLDER + name for name in (DESCRIPTION_FILE, BEFORE_FILE, AFTER_FILE)}
    for die in range(MAX_DIES):
        names |= {f"d{die}.uop", f"d{die}.oasm", *(_memory_file(die, t) for t in LoadTarget)}
    return names


def check_destination(folder: Path) -> None:
    """Refuses a place where writing a bundle would destroy something else."""
    if folder.exists() and not folder.is_dir():
        raise QuadringError(f"{folder} is a file, and a bundle is a folder. Choose another -o.")
    own = _own_files(folder)
    names = (path.relative_to(folder).as_posix() for path in folder.rglob("*") if not path.is_dir())
    if stray := next((name for name in names if name not in own), None):
        raise QuadringError(
            f"{folder} holds {stray}, which is no part of a bundle and would be lost. "
            "Remove it, or choose another -o."
        )
    if folder.exists() and folder.samefile("."):
        raise QuadringError(
            f"{folder} is the current folder, and a bundle replaces its folder. "
            "Give -o a new name, such as model.bundle."
        )
    check_writable(Path(realpath(folder)).parent)


def write_bundle(bundle: Bundle, folder: Path) -> None:
    write_files(bundle_files(bundle), folder)


def write_files(files: dict[str, bytes], folder: Path) -> None:
    """Replaces an earlier bundle only once the new one is complete."""
    check_destination(folder)
    folder = Path(realpath(folder))
    folder.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=f".{folder.name}.", dir=folder.parent))
    new = scratch / "new"
    try:
        for name, data in files.items():
            (new / name).parent.mkdir(parents=True, exist_ok=True)
            (new / name).write_bytes(data)
        replace_folder(new, folder)
    finally:
        shutil.rmtree(scratch)


def checked_manifest(folder: Path) -> dict[str, Any]:
    manifest = _read_manifest(folder)
    version = manifest.get("format_version")
    if isinstance(version, int) and not FORMAT_VERSION <= version <= CHAIN_FORMAT_VERSION:
        remedy = "Upgrade Quadring, or compile" if version > FORMAT_VERSION else "Compile"
        raise QuadringError(
            f"{folder} has bundle format {version}, and this Quadring reads {FORMAT_VERSION} to "
            f"{CHAIN_FORMAT_VERSION}. {remedy} the model again."
        )
    if manifest.pop("manifest_checksum", None) != _manifest_checksum(manifest):
        raise damaged(folder)
    return manifest


def is_chain(manifest: dict[str, Any]) -> bool:
    return manifest.get("format_version") == CHAIN_FORMAT_VERSION


def read_bundle(folder: Path) -> Bundle:
    manifest = checked_manifest(folder)
    if is_chain(manifest):
        raise QuadringError(
            f"{folder} has several parts, with host operators between them. "
            "Use `quadring run` or `quadring compare` on it."
        )
    try:
        return _described_bundle(folder, manifest)
    except (AttributeError, KeyError, TypeError, ValueError):  # edited, and its checksum renewed
        raise damaged(folder) from None


def checked_files(folder: Path, manifest: dict[str, Any]) -> dict[str, bytes]:
    """It takes the keys that describe the folder out of the manifest."""
    files = {}
    for name, checksum in manifest.pop("checksums").items():
        path = folder / name
        inside = Path(realpath(path)).is_relative_to(realpath(folder))
        plausible = inside and path.is_file() and path.stat().st_size <= MAX_FILE_BYTES
        if not (plausible and _checksum(data := path.read_bytes()) == checksum):
            raise damaged(folder, name)
        files[name] = data
    del manifest["format"], manifest["format_version"]
    return files


def _described_bundle(folder: Path, manifest: dict[str, Any]) -> Bundle:
    files = checked_files(folder, manifest)
    dies = tuple(
        DieImage(
            {target: files[_memory_file(index, target)] for target in LoadTarget},
            {Queue[name.upper()]: range(*bounds) for name, bounds in queues.items()},
        )
        for index, queues in enumerate(manifest.pop("queues"))
    )
    return Bundle(
        machine=Machine(**manifest.pop("machine")),
        dies=dies,
        input=StreamTensor(**manifest.pop("input")),
        outputs=tuple(StreamTensor(**output) for output in manifest.pop("outputs")),
        result_bands=tuple((output, rows) for output, rows in manifest.pop("result_bands")),
        host_files={
            name.removeprefix(_HOST_FOLDER): data
            for name, data in files.items()
            if name.startswith(_HOST_FOLDER)
        },
        camera_queue=range(*camera) if (camera := manifest.pop("camera_queue")) else None,
        timeline=files[TIMELINE].decode(),
        external_image=files.get(EXTERNAL_IMAGE, b""),
        external_words=manifest.pop("external_words", 0),
        report=manifest,
    )
