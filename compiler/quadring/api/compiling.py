"""`quadring.compile`."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, count, takewhile
from os.path import realpath
from pathlib import Path
from string import ascii_lowercase

import numpy as np

from quadring.api.model import CompiledModel
from quadring.backend.fit import sized_machine
from quadring.bundle.storage import check_destination
from quadring.chain.compiling import compile_chain
from quadring.dump import no_dump
from quadring.errors import CompilerFault, QuadringError
from quadring.options import CompileOptions
from quadring.partition.candidates import FIRST_PASS
from quadring.pipeline import compile_model
from quadring.quantize import Preprocessing
from quadring.quantize.inputs import AnyPath, Input
from quadring.spec.external import ExternalPort
from quadring.timing.release import Sequences


def compile(
    model: AnyPath,
    save_to: AnyPath | None = None,
    *,
    calibrate: AnyPath | Iterable[Input] | None = None,
    method: str = "auto",
    mean: float | Sequence[float] = 0.0,
    std: float | Sequence[float] = 255.0,
    bgr: bool = False,
    fit: str = "letterbox",
    input_shape: Sequence[int] | None = None,
    outputs: str | Sequence[str] | None = None,
    host_ops: bool = True,
    host_fallback: bool = False,
    level: int = 2,
    goal: str = "throughput",
    dies: int = 4,
    machine: Mapping[str, int] | None = None,
    external_memory: bool | ExternalPort = False,
    sequences: Sequences | None = None,
    dump: AnyPath | None = None,
    progress: bool = False,
) -> CompiledModel:
    """Compiles an ONNX file. Bad input raises `QuadringError`, and leaves `save_to` as it was.

    Args:
        model: The ONNX file.
        save_to: A folder to write the bundle to, which is checked before the work starts.
        calibrate: A folder of images, a .npy stack, a stack in memory, or a list of inputs.
            A model with several inputs takes .npz files or dictionaries. A QDQ model needs none.
        method: How calibration chooses ranges; "auto" tries each way.
        mean: With `std`, turns an image into `(pixel - mean) / std`. One value or three.
        std: See `mean`.
        bgr: The model takes blue first.
        fit: How an image takes the input's size: "letterbox", "stretch" or "crop".
        input_shape: Fixes a dynamic input, as in `(1, 3, 320, 320)`.
        outputs: Cuts the graph at these tensors.
        host_ops: Allows operators on the host, before and after the dies.
        host_fallback: Allows them between layers too. The dies then run the model in several parts.
        level: The optimisation level: 0, 1 or 2. All give the same results.
        goal: "throughput" for the most frames per second, or "latency" for the soonest result.
        dies: 1, 2 or 4.
        machine: Other RAM sizes, as in `{"bank_depth": 4096}`.
        external_memory: Gives each die a port to external memory, for a model that the SRAM
            cannot hold. An `ExternalPort` also says how fast that memory is.
        sequences: Pin sequences for each die to run around every frame.
        dump: A folder for what each pass leaves, as text.
        progress: Shows progress on standard error, if that is a terminal.

    Example:
        ```python
        model = quadring.compile("shapes/detector.onnx", calibrate="shapes/calibration", dies=1)
        model.save("one-die.bundle")
        ```
    """
    if save_to is not None:
        check_destination(Path(save_to))
        # `Path.resolve` raises a RuntimeError on a loop of links.
        if dump is not None and Path(realpath(dump)).is_relative_to(realpath(save_to)):
            raise QuadringError(f"{dump} is inside the bundle. Choose another --dump.")
    if host_fallback and not host_ops:
        raise QuadringError("--host-fallback needs host operators. Leave out --no-host-ops.")
    passes: dict[str, str] = {}

    def keep(name: str, describe: Callable[[], str]) -> None:
        passes[name] = describe()

    options = CompileOptions(
        input_shape=None if input_shape is None else tuple(input_shape),
        outputs=[outputs] if isinstance(outputs, str) else outputs,
        host_ops=host_ops,
        calibration=list(calibrate) if isinstance(calibrate, Iterator) else calibrate,
        preprocessing=Preprocessing(tuple(np.ravel(mean)), tuple(np.ravel(std)), bool(bgr), fit),
        method=method,
        machine=sized_machine(dies, machine or {}, bool(external_memory)),
        port=external_memory if isinstance(external_memory, ExternalPort) else ExternalPort(),
        level=level,
        goal=goal,
        sequences=sequences,
        dump=no_dump if dump is None else keep,
        progress=progress,
    )
    try:
        divided = compile_chain(Path(model), options) if host_fallback else None
        bundle = divided or compile_model(Path(model), options)
    except CompilerFault:
        _write_dumps(dump, passes)  # they show where it went wrong
        raise
    _write_dumps(dump, passes)
    compiled = CompiledModel(bundle)
    if save_to is not None:
        compiled.save(save_to)
    return compiled


def _write_dumps(folder: AnyPath | None, passes: Mapping[str, str]) -> None:
    """The graph's passes are 0a, 0b and so on, and the back end's follow from 1."""
    if folder is None:
        return
    Path(folder).mkdir(parents=True, exist_ok=True)
    on_graph = list(takewhile(lambda name: name != FIRST_PASS, passes))
    labels = chain((f"0{letter}" for letter in ascii_lowercase[: len(on_graph)]), count(1))
    for label, (name, text) in zip(labels, passes.items(), strict=False):
        Path(folder, f"{label}-{name}.txt").write_text(text, encoding="utf-8")
