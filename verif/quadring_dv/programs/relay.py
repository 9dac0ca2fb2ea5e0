"""A hand-written bundle whose results can only have come through the external memory.

The first die spills each frame. The last die fetches the external image in pieces, then that frame,
and gives out both. So a frame's result is the frame itself, followed by the image.
"""

from typing import Any

from quadring.bundle import Bundle, DieImage
from quadring.bundle.contents import StreamTensor, memory_bytes
from quadring.spec.kernels import body_layout
from quadring.spec.machine import LANES, WORD_BYTES, Machine
from quadring.spec.memory import DESCRIPTOR_ENTRY
from quadring.spec.registers import LoadTarget
from quadring.spec.uop import UOP, Opcode, Queue
from quadring.timing import assemble

WIDTH, GROUPS = 23, 3
STRIDE = WIDTH + 90  # so that the frame's planes lie in more than one page of 4 KB
TURN = 5  # the spill starts this far into each plane, and the fetch puts that right
MOST_FETCHES = 30_000
TAKEN, SPILLED, READY, FETCHED, FREE, GIVEN = range(6)  # sync counters

Queues = dict[Queue, list[int]]


def _uop(opcode: Opcode, waits: list[tuple[int, int]], signal: int | None, **body: Any) -> int:
    """Each wait is a counter, and how many frames back."""
    conditions = {
        f"wait{index}": _step(counter) | {"frames_back": back}
        for index, (counter, back) in enumerate(waits)
    }
    raised = {} if signal is None else _step(signal)
    packed = body_layout(opcode).pack(**body)
    return UOP.pack(opcode=opcode, rows=1, signal=raised, body=packed, **conditions)


def _step(counter: int) -> dict[str, int]:
    return {"enable": 1, "counter": counter, "step": 1}


def _row(base: int, words: int, groups: int, ring: int, owner: int) -> int:
    shape = {"height": 1, "row_words": words, "groups": groups, "owner": owner}
    descriptor = {"valid": 1, "base": base, "ring_rows": 1, "shape": shape}
    return DESCRIPTOR_ENTRY.pack(descriptor=descriptor, ring=ring)


def _die(queues: Queues, descriptors: list[int]) -> DieImage:
    uops: list[int] = []
    ranges = {}
    for queue, words in queues.items():
        ranges[queue] = range(len(uops), len(uops) + len(words))
        uops += words
    program = [f"CLO - INIT {sum(1 << queue for queue in queues)}", f"GLO - $02 {MOST_FETCHES}"]
    entries = {
        LoadTarget.SRAM: [],
        LoadTarget.UOP: uops,
        LoadTarget.DESCRIPTOR: descriptors,
        LoadTarget.OASM: assemble("\n".join([*program, "AMK - FETCH 3.0 $02", "CLO H RSM 0"])),
    }
    return DieImage({target: memory_bytes(target, e) for target, e in entries.items()}, ranges)


def relay_bundle(machine: Machine, image: bytes, piece_words: int) -> Bundle:
    """For two or four dies. Each piece of the image is a fetch of its own."""
    last, image_words = machine.dies - 1, len(image) // WORD_BYTES
    frame = {"plane_words": WIDTH, "offset": TURN, "words": WIDTH, "planes": GROUPS}
    frame |= {"address": image_words + 1, "stride": STRIDE}
    giver = {
        Queue.INPUT: [_uop(Opcode.INPUT, [(SPILLED, 1)], TAKEN)],
        Queue.SPILL: [_uop(Opcode.EXTERNAL, [(TAKEN, 0), (FREE, 1)], SPILLED, **frame)],
        Queue.GRANT: [
            _uop(Opcode.GRANT, [(SPILLED, 0)], None, dies=1 << last, remote_signal=_step(READY))
        ],
    }
    whole = {"base": WIDTH * GROUPS, "plane_words": image_words, "planes": 1}
    pieces = [
        whole | {"offset": start, "address": start, "words": min(piece_words, image_words - start)}
        for start in range(0, image_words, piece_words)
    ]
    taker = {
        Queue.FETCH: [
            _uop(Opcode.JOIN, [(GIVEN, 1)], None),
            *(_uop(Opcode.EXTERNAL, [], None, **piece) for piece in pieces),
            _uop(Opcode.EXTERNAL, [(READY, 0)], FETCHED, **frame),
        ],
        Queue.GRANT: [_uop(Opcode.GRANT, [(FETCHED, 0)], None, dies=1, remote_signal=_step(FREE))],
        Queue.OUTPUT: [
            _uop(Opcode.OUTPUT, [(FETCHED, 0)], None, descriptor=0),
            _uop(Opcode.OUTPUT, [], GIVEN, descriptor=1, last=1),
        ],
    }
    rows = [_row(0, WIDTH, GROUPS, 0, last), _row(WIDTH * GROUPS, image_words, 1, 1, last)]
    dies = (
        _die(giver, [_row(0, WIDTH, GROUPS, 0, 0)]),
        *(_die({}, []) for _ in range(1, last)),
        _die(taker, rows),
    )
    tensor = StreamTensor("frame", 1, WIDTH, GROUPS * LANES, 8)
    return Bundle(
        machine,
        dies,
        input=tensor,
        outputs=(tensor, StreamTensor("image", 1, image_words, LANES, 8)),
        result_bands=((0, 1), (1, 1)),
        host_files={},
        report={"predicted_latency": 0, "predicted_interval": 0, "layers": []},
        external_image=image,
        external_words=image_words + 1 + (GROUPS - 1) * STRIDE + WIDTH,
    )
