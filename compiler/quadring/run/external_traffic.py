"""What a bundle's fetches and spills move through the dies' ports in a frame."""

from quadring.bundle import Bundle
from quadring.bundle.contents import DieImage
from quadring.spec.external import BURST_WORDS, BURSTS_IN_FLIGHT, ExternalPort
from quadring.spec.kernels import decode_uop
from quadring.spec.machine import WORD_BYTES
from quadring.spec.registers import LoadTarget
from quadring.spec.uop import EXTERNAL_QUEUES, Opcode, Queue


def _runs(die: DieImage, queue: Queue) -> list[tuple[int, int]]:
    """For each UOP that issues, its planes and the words in each."""
    if not (addresses := die.queues.get(queue)):
        return []
    uops = map(decode_uop, die.entries(LoadTarget.UOP)[addresses.start : addresses.stop])
    bodies = (uop["body"] for uop in uops if uop["opcode"] == Opcode.EXTERNAL)
    return [(body["planes"], body["words"]) for body in bodies]


def words_fetched_early(die: DieImage, fetches_done: int, frames: int) -> int:
    """Those of the completed fetches that are for frames after the first `frames`."""
    sizes = [planes * words for planes, words in _runs(die, Queue.FETCH)]
    early = range(frames * len(sizes), fetches_done) if sizes else ()
    return sum(sizes[number % len(sizes)] for number in early)


def longest_transfer_cycles(bundle: Bundle, port: ExternalPort) -> int:
    """A frame's, if no two dies' ports and no two UOPs ever overlapped."""
    runs = [run for die in bundle.dies for queue in EXTERNAL_QUEUES for run in _runs(die, queue)]
    words = sum(planes * words for planes, words in runs)
    bursts = words // BURST_WORDS + 3 * sum(planes for planes, _ in runs)  # two ends and a wrap
    waits = len(runs) + bursts // BURSTS_IN_FLIGHT
    return int(words * WORD_BYTES / port.bytes_per_cycle) + waits * port.latency
