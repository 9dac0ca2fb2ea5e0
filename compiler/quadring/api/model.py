"""`quadring.load`, and the compiled model that it and `quadring.compile` return."""

from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Any, Literal

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, SpinnerColumn, TimeElapsedColumn

from quadring.bundle import Bundle, read_bundle, write_bundle
from quadring.bundle.storage import checked_manifest, is_chain, part_folder
from quadring.chain.contents import Chain, Part, read_chain, write_chain
from quadring.chain.running import run_chain
from quadring.compare.result import Comparison, check_page
from quadring.errors import QuadringError
from quadring.files import check_writable
from quadring.quantize import HostInterface
from quadring.quantize.inputs import AnyPath, Input
from quadring.run.batch import Waves, run_batch
from quadring.run.folder import ResultsFolder, check_results_folder
from quadring.run.inputs import Batch, Inputs, NotForCamera
from quadring.run.results import Frame, Run
from quadring.spec.camera import PixelFormat
from quadring.spec.external import ExternalPort

_EVERY_CYCLE = range(1 << 60)


class CompiledModel:
    """A bundle, ready to run. It comes from `quadring.compile` or `quadring.load`."""

    def __init__(self, bundle: Bundle | Chain) -> None:
        self._bundle = bundle
        self._interface: HostInterface | Chain = (
            bundle if isinstance(bundle, Chain) else HostInterface.from_files(bundle.host_files)
        )

    def __repr__(self) -> str:
        outputs = ", ".join(self.output_names)
        return f"<CompiledModel: {list(self.input_shape)} to {outputs}; dies={self.dies}>"

    @property
    def input_name(self) -> str:
        """The input's name in the ONNX file. The names of several are joined by "+"."""
        return self._interface.input.name

    @property
    def input_shape(self) -> tuple[int, ...]:
        """The shape of one input, as the ONNX file takes it. Several are joined by channels."""
        return tuple(self._interface.input.shape)

    @property
    def output_names(self) -> tuple[str, ...]:
        """The keys of each frame's `outputs`."""
        return self._interface.output_names

    @property
    def fit(self) -> str:
        """How an image takes the input's size: "letterbox", "stretch" or "crop"."""
        return self._interface.input.preprocessing.fit

    @property
    def dies(self) -> int:
        """The number of dies that it was compiled for."""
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
        if isinstance(self._bundle, Chain):
            write_chain(self._bundle, Path(folder))
        else:
            write_bundle(self._bundle, Path(folder))

    def run(
        self,
        inputs: Input | Iterable[Input],
        save_to: AnyPath | None = None,
        *,
        on: Literal["model", "rtl"] = "model",
        camera: bool | Literal["yuv422", "rgb565"] = False,
        check: bool = False,
        keep_outputs: bool = True,
        waves: AnyPath | None = None,
        wave_cycles: range | None = None,
        link_errors: float = 0.0,
        memory_bandwidth: float | None = None,
        memory_latency: int | None = None,
        progress: bool = False,
    ) -> Run:
        """Streams the inputs through as consecutive frames.

        Bad input raises `QuadringError` before any frame runs. A frame that the dies abort raises
        nothing: its `status` says so.

        Args:
            inputs: One or several of: an image file, a Pillow image, the model's own float input
                or a stack of those, as an array or a .npy file, or a folder of such files.
                A model with several inputs takes .npz files or dictionaries, keyed by their names.
            save_to: A folder to write the results to, which is checked before the work starts.
            on: The machine model, or the RTL under Verilator. Both give the same bits.
            camera: Sends images through the camera's pins, in this format. True is "yuv422".
            check: On the RTL, raises `QuadringError` unless results equal the machine model's.
                The message names the first UOP whose writes differ.
            keep_outputs: With False, outputs go only to `save_to`, and memory does not grow.
            waves: On the RTL, an FST file to record to.
            wave_cycles: The cycles to record, if not all.
            link_errors: On the RTL, the chance that each bit on a link between dies flips.
            memory_bandwidth: On the RTL, the bytes per cycle of each die's external port, if not 8.
            memory_latency: On the RTL, the external memory's latency in cycles, if not 100.
            progress: Shows progress on standard error, if that is a terminal.

        Example:
            ```python
            (frame,) = quadring.load("shapes.bundle").run("shapes/images/000.png").frames
            print(frame.outputs["detections"].shape)
            ```
        """
        if save_to is None and not keep_outputs:
            raise QuadringError("With keep_outputs=False the outputs would be lost. Give save_to.")
        recording = _recording(waves, wave_cycles)
        port = ExternalPort.given(memory_bandwidth, memory_latency)
        batch = self._batch(inputs, _pixel_format(camera), recording)
        if save_to is not None:
            check_results_folder(Path(save_to), batch.names, self.output_names, on == "rtl")
        folder = None if save_to is None else ResultsFolder(Path(save_to))
        with folder or nullcontext(), _progress_bar(progress) as bar:
            frames = bar.add_task("Frames", total=len(batch.names))

            def on_frame(frame: Frame) -> None:
                if folder:
                    folder.add(frame.name, frame.outputs)
                bar.advance(frames)

            run_one = partial(
                run_batch,
                on=on,
                check=check,
                status=lambda text: bar.update(frames, description=f"{text}; frames"),
                waves=recording,
                link_errors=link_errors,
                port=port,
            )

            def run_part(part: Part, feeds: Batch) -> Run:
                return run_one(part.bundle, part.interface, feeds, on_frame=lambda _: None)

            if isinstance(self._bundle, Chain):
                run = run_chain(self._bundle, batch, run_part, on_frame, keep_outputs)
            else:
                assert isinstance(batch, Batch) and isinstance(self._interface, HostInterface)
                run = run_one(
                    self._bundle,
                    self._interface,
                    batch,
                    on_frame=on_frame,
                    keep_outputs=keep_outputs,
                )
            if folder:
                folder.commit(run.report, run.profile)
        return run

    def _batch(
        self, inputs: Input | Iterable[Input], camera: PixelFormat | None, waves: Waves | None
    ) -> Inputs:
        if isinstance(self._bundle, Bundle) and isinstance(self._interface, HostInterface):
            return Batch(self._bundle, self._interface, inputs, camera)
        if camera is not None or waves:
            raise (NotForCamera if camera is not None else QuadringError)(
                "A model with host operators between its parts takes neither --camera nor --waves. "
                f"Run one part's bundle, such as its folder {part_folder(0)}."
            )
        return Inputs(self._interface.input, inputs)

    def compare(
        self,
        inputs: Input | Iterable[Input],
        float_model: AnyPath,
        save_to: AnyPath | None = None,
        *,
        progress: bool = False,
    ) -> Comparison:
        """Runs the inputs on the machine model and through an ONNX file, and measures the gap.

        Args:
            inputs: As for `run`. They need no labels.
            float_model: The ONNX file that the bundle was compiled from.
            save_to: An HTML file to write the page to, which is checked before the work starts.
            progress: Shows progress on standard error, if that is a terminal.

        Example:
            ```python
            model = quadring.load("shapes.bundle")
            print(model.compare("shapes/images", "shapes/detector.onnx").detections["agreement"])
            ```
        """
        from quadring.compare.measure import compare_bundle  # slow to import

        if save_to is not None:
            check_page(Path(save_to))
        comparison = compare_bundle(self._bundle, inputs, Path(float_model), progress=progress)
        if save_to is not None:
            comparison.save(save_to)
        return comparison


def load(bundle: AnyPath) -> CompiledModel:
    """Reads a bundle. Raises `QuadringError` if it is damaged or of another format.

    Args:
        bundle: The bundle's folder.

    Example:
        ```python
        print(quadring.load("shapes.bundle").input_shape)
        ```
    """
    folder = Path(bundle)
    manifest = checked_manifest(folder)
    return CompiledModel(
        read_chain(folder, manifest) if is_chain(manifest) else read_bundle(folder)
    )


def _progress_bar(wanted: bool) -> Progress:
    console = Console(stderr=True)
    columns = (SpinnerColumn(), "{task.description}", MofNCompleteColumn(), TimeElapsedColumn())
    hidden = not (wanted and console.is_terminal)
    return Progress(*columns, console=console, transient=True, disable=hidden)


def _recording(file: AnyPath | None, cycles: range | None) -> Waves | None:
    if file is None:
        if cycles is not None:
            raise QuadringError("--wave-cycles says what --waves records. Add --waves FILE.fst.")
        return None
    if Path(file).suffix != ".fst" or Path(file).is_dir():
        raise QuadringError(f"--waves is {file}. Give the name of a file that ends in .fst.")
    if cycles is not None and not 0 <= cycles.start < cycles.stop <= _EVERY_CYCLE.stop:
        raise QuadringError("--wave-cycles holds no cycle. Give FIRST:STOP, such as 1000:3000.")
    check_writable(Path(file).absolute().parent)
    Path(file).absolute().parent.mkdir(parents=True, exist_ok=True)
    return Waves(Path(file), _EVERY_CYCLE if cycles is None else cycles)


def _pixel_format(camera: bool | str) -> PixelFormat | None:
    choices: dict[bool | str, PixelFormat | None] = {False: None, True: PixelFormat.YUV422}
    choices |= {format.name.lower(): format for format in PixelFormat}
    if camera not in choices:
        names = " or ".join(format.name.lower() for format in PixelFormat)
        raise QuadringError(f"There is no camera format {camera}. Choose {names}.")
    return choices[camera]
