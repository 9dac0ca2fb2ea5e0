"""`quadring.load`, and the compiled model that it and `quadring.compile` return."""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any, Literal

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, SpinnerColumn, TimeElapsedColumn

from quadring.bundle import Bundle, read_bundle, write_bundle
from quadring.errors import QuadringError
from quadring.quantize import HostInterface
from quadring.quantize.inputs import AnyPath, Input
from quadring.run.batch import read_batch, run_batch
from quadring.run.results import Run, check_results_folder
from quadring.spec.camera import PixelFormat


class CompiledModel:
    """A bundle, ready to run. It comes from `quadring.compile` or `quadring.load`."""

    def __init__(self, bundle: Bundle) -> None:
        self._bundle = bundle
        self._interface = HostInterface.from_files(bundle.host_files)

    def __repr__(self) -> str:
        outputs = ", ".join(self.output_names)
        return f"<CompiledModel: {list(self.input_shape)} to {outputs}; dies={self.dies}>"

    @property
    def input_name(self) -> str:
        return self._interface.input.name

    @property
    def input_shape(self) -> tuple[int, ...]:
        return tuple(self._interface.input.shape)

    @property
    def output_names(self) -> tuple[str, ...]:
        return self._interface.output_names

    @property
    def dies(self) -> int:
        return self._bundle.machine.dies

    @property
    def warnings(self) -> tuple[str, ...]:
        """What the compiler advises, such as that quantisation has done the model harm."""
        return tuple(self._bundle.report["warnings"])

    @property
    def report(self) -> Mapping[str, Any]:
        """A copy of what the compiler decided, under the keys of the bundle's manifest."""
        return deepcopy(self._bundle.report)

    def save(self, folder: AnyPath) -> None:
        """Writes the bundle atomically. It replaces an earlier bundle, and nothing else."""
        write_bundle(self._bundle, Path(folder))

    def run(
        self,
        inputs: Input | Iterable[Input],
        save_to: AnyPath | None = None,
        *,
        on: Literal["model", "rtl"] = "model",
        camera: bool | Literal["yuv422", "rgb565"] = False,
        check: bool = False,
        progress: bool = False,
    ) -> Run:
        """Streams the inputs through as consecutive frames.

        Bad input raises `QuadringError` before any frame runs. A frame that the dies abort raises
        nothing: its `status` says so.

        Args:
            inputs: One or several of: an image file, a Pillow image, the model's own float input
                as an array or a .npy file, a stack of those arrays, or a folder of such files.
            save_to: A folder to write the results to, which is checked before the work starts.
            on: The machine model, or the RTL under Verilator. Both give the same bits.
            camera: Sends images through the camera's pins, in this format. True is "yuv422".
            check: On the RTL, raises `QuadringError` unless results equal the machine model's.
            progress: Shows progress on standard error, if that is a terminal.
        """
        batch = read_batch(self._bundle, self._interface, inputs, _pixel_format(camera))
        if save_to is not None:
            check_results_folder(Path(save_to), batch.names)
        console = Console(stderr=True)
        columns = (SpinnerColumn(), "{task.description}", MofNCompleteColumn(), TimeElapsedColumn())
        hidden = not (progress and console.is_terminal)
        with Progress(*columns, console=console, transient=True, disable=hidden) as bar:
            frames = bar.add_task("Frames", total=len(batch.names))
            run = run_batch(
                self._bundle,
                self._interface,
                batch,
                on,
                check,
                status=lambda text: bar.update(frames, description=f"{text}; frames"),
                on_frame=lambda: bar.advance(frames),
            )
        if save_to is not None:
            run.save(save_to)
        return run


def load(bundle: AnyPath) -> CompiledModel:
    """Reads a bundle's folder. Raises `QuadringError` if it is damaged or of another format."""
    return CompiledModel(read_bundle(Path(bundle)))


def _pixel_format(camera: bool | str) -> PixelFormat | None:
    choices: dict[bool | str, PixelFormat | None] = {False: None, True: PixelFormat.YUV422}
    choices |= {format.name.lower(): format for format in PixelFormat}
    if camera not in choices:
        names = " or ".join(format.name.lower() for format in PixelFormat)
        raise QuadringError(f"There is no camera format {camera}. Choose {names}.")
    return choices[camera]
