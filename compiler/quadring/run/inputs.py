"""A run's inputs, which are checked first and then read again, one at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from PIL import Image

from quadring.bundle import Bundle
from quadring.errors import QuadringError
from quadring.quantize import HostInterface
from quadring.quantize.inputs import Input, ModelInput
from quadring.quantize.samples import Entries, Entry
from quadring.quantize.saturation import SaturationWatch
from quadring.run.camera import Lane, camera_lanes
from quadring.run.driver import whole_frame_queue
from quadring.run.model.camera import bridge_output
from quadring.run.results import frame_names
from quadring.run.sensor import SensorFrame, read_frame
from quadring.spec.camera import PixelFormat


class NotForCamera(QuadringError):
    """The bundle cannot take its input from the camera bridge."""

    @property
    def reason(self) -> str:
        """The message without its remedy."""
        return f"{str(self).partition('. ')[0]}."


class Inputs:
    """Reads every input once to check it, so that a bad one is found before a long simulation.

    It keeps none of them, and reads each again when its turn comes.
    """

    def __init__(self, model_input: ModelInput, inputs: Input | Iterable[Input | Entry]) -> None:
        self._input = model_input
        self.entries: list[Entry] = []
        self._piped: dict[int, np.ndarray | SensorFrame] = {}  # a pipe can be read only once
        entries = Entries(inputs, model_input.shape, members=model_input.members)
        for entry, given in entries.read(self._read):
            if given is None:
                continue
            if entry.path and not entry.path.is_file():
                self._piped[len(self.entries)] = given
            self._note(entry, given)
            self.entries.append(entry)
        if not self.entries:
            raise entries.nothing_to_run()
        self.names, self.warnings = frame_names(self.entries), entries.warnings

    def _read(self, source: Input, origin: str) -> np.ndarray | SensorFrame:
        return self._input.read(source, origin)

    def _note(self, entry: Entry, given: np.ndarray | SensorFrame) -> None:
        """Called with each input as it is checked."""

    def given(self) -> Iterator[np.ndarray | SensorFrame]:
        """The model's own inputs, or what a sensor sends."""
        for index, entry in enumerate(self.entries):
            piped = self._piped.get(index)
            yield self._read(entry.load(), entry.origin) if piped is None else piped


class Batch(Inputs):
    """The inputs of one bundle, which may come through the camera, and may saturate."""

    def __init__(
        self,
        bundle: Bundle,
        interface: HostInterface,
        inputs: Input | Iterable[Input | Entry],
        camera: PixelFormat | None,
    ) -> None:
        self.camera = camera
        self._interface, self._canvas = interface, (bundle.input.width, bundle.input.height)
        self._lanes = () if camera is None else _camera_lanes(bundle, interface)
        self._watch = SaturationWatch()
        super().__init__(interface.input, inputs)
        self.warnings += self._watch.warnings(interface.input.name)

    def _note(self, entry: Entry, given: np.ndarray | SensorFrame) -> None:
        self._watch.note(entry.origin, self._interface.saturation(self._model_input(given)))

    def _read(self, source: Input, origin: str) -> np.ndarray | SensorFrame:
        model_input = self._interface.input
        if self.camera is None:
            return model_input.read(source, origin)
        fit = model_input.preprocessing.fit
        return read_frame(source, self._canvas, self.camera, self._lanes, fit)

    def _model_input(self, given: np.ndarray | SensorFrame) -> np.ndarray:
        if not isinstance(given, SensorFrame):
            return given
        levels = bridge_output(given.lines, replace(given.settings, lanes=()))
        return self._interface.input.read(Image.fromarray(levels.astype(np.uint8)))

    def frames(self) -> Iterator[np.ndarray | SensorFrame]:
        """The integer graph's inputs, or what a sensor sends."""
        for given in self.given():
            yield given if isinstance(given, SensorFrame) else self._interface.encode(given)


def _camera_lanes(bundle: Bundle, interface: HostInterface) -> tuple[Lane, ...]:
    try:
        lanes = camera_lanes(interface)
        whole_frame_queue(bundle)
    except QuadringError as error:
        raise NotForCamera(str(error)) from None
    return lanes
