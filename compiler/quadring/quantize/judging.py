"""Chooses among integer graphs, by how much each changes what the user will decode."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from quadring.detections import decode
from quadring.onnx_import.graph import FloatGraph
from quadring.quantize.calibrate import Calibration, tracked
from quadring.quantize.error_meter import ErrorMeter, detection_distance
from quadring.quantize.graph import IntegerGraph
from quadring.quantize.interface import HostInterface
from quadring.quantize.measure import run_outputs

WIDE_MARGIN = 1.5
RIVALS_AFTER = {1: 3, 2: 2, 3: 1}  # after so many frames, only so many go on
TRIAL_FRAMES = 5  # after these, a rival goes on only if it leads

# Their results are places, or change places, so that a difference between two has no size.
_CHOOSING_OPS = {"ArgMax", "ArgMin", "Compress", "NonMaxSuppression", "NonZero", "TopK", "Unique"}

Arrays = Sequence[np.ndarray]


class Judge:
    """Compares a detector's decoded boxes, and any other model's outputs after the host operators.

    Most of a head's raw values are background, so their error says little about the boxes.
    """

    def __init__(
        self,
        exact: FloatGraph,
        interface: HostInterface,
        host_ops: Iterable[str],
        calibration: Calibration,
    ) -> None:
        self._interface = interface
        tables = {each.output for each in exact.operations if each.detects}
        images, outputs = zip(*calibration.kept, strict=True)
        boxes = [] if tables else [self._boxes(each) for each in outputs]
        wanted: list[Arrays]
        if any(len(table) for (table,) in boxes):
            self._read, self._detects, wanted = self._boxes, [True], boxes
        elif tables or _CHOOSING_OPS.intersection(host_ops):
            self._read, self._detects = self._on_dies, [each in tables for each in exact.outputs]
            wanted = list(outputs)
        else:
            self._read, self._detects = self._after_host, [False] * len(interface.output_names)
            wanted = [self._after_host(each) for each in outputs]
        # The frames with most detections come first, since rivals drop out early.
        self._frames = sorted(zip(images, wanted, strict=True), key=lambda x: -self._weight(x[1]))

    @property
    def subject(self) -> str:
        return "detections" if all(self._detects) else "outputs"

    def choose(
        self, graphs: Mapping[str, IntegerGraph], progress: bool
    ) -> tuple[str, dict[str, float]]:
        """The best graph, and each one's relative error, in which all outputs count the same.

        A few frames hold few detections, so the first graph is ousted only by one that wins beyond
        chance, or by a wide margin.
        """
        meters = {name: [ErrorMeter(each) for each in self._detects] for name in graphs}

        def error(name: str) -> float:
            return float(np.sqrt(np.mean([meter.error**2 for meter in meters[name]])))

        def losses(name: str) -> np.ndarray:
            return np.asarray(np.sum([meter.shares for meter in meters[name]], axis=0))

        first, *rivals = graphs
        frames = tracked(self._frames, len(self._frames), "Choosing ranges", progress)
        for done, (image, wanted) in enumerate(frames):
            rivals = sorted(rivals, key=error)[: RIVALS_AFTER.get(done)]
            if done >= TRIAL_FRAMES:
                rivals = [name for name in rivals if error(name) < error(first)]
            for name in (first, *rivals):
                results = self._read(run_outputs(graphs[name], image))
                for meter, got, want in zip(meters[name], results, wanted, strict=True):
                    meter.add(got, want)
        winners = [
            name
            for name in rivals
            if is_clearly_lower(losses(name), losses(first))
            or WIDE_MARGIN * error(name) < error(first)
        ]
        return min(winners, key=error, default=first), {name: error(name) for name in graphs}

    def _on_dies(self, outputs: Arrays) -> Arrays:
        return outputs

    def _after_host(self, outputs: Arrays) -> Arrays:
        results = self._interface.assemble(outputs).values()
        return [np.nan_to_num(each, posinf=0, neginf=0) for each in results]

    def _boxes(self, outputs: Arrays) -> Arrays:
        size = self._interface.input.picture_size
        table = decode(self._interface.assemble(outputs), size) if size else None
        return [np.zeros((0, 6)) if table is None else table]

    def _weight(self, results: Arrays) -> float:
        pairs = zip(results, self._detects, strict=True)
        return sum(detection_distance(each, each)[1] for each, is_table in pairs if is_table)


def is_clearly_lower(losses: np.ndarray, others: np.ndarray) -> bool:
    """By more than two standard errors, frame against frame."""
    gains = others - losses
    return bool(gains.mean() > 2 * gains.std() / np.sqrt(max(len(gains) - 1, 1)))
