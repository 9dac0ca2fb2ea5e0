"""Writes a die's tasks and views as the bytes that the host loads."""

from functools import reduce
from operator import getitem
from random import Random

from quadring.bundle import DieImage
from quadring.bundle.contents import memory_bytes
from quadring.spec.kernels import body_layout, decode_uop, encode_body
from quadring.spec.memory import DESCRIPTOR, DESCRIPTOR_ENTRY
from quadring.spec.registers import LoadTarget
from quadring.spec.uop import BODY_BITS, CORE_QUEUES, UOP, UOP_BITS, Opcode
from quadring_dv.programs.draft import Constant, Task, View
from quadring_dv.programs.draws import chance
from quadring_dv.programs.fields import unused_fields
from quadring_dv.programs.placement import DescriptorTables


def _descriptor(view: View, ring_number: int) -> int:
    ring, size = view.ring, view.ring.size
    shape = {
        "height": size.height,
        "row_words": ring.row_words,
        "groups": len(view.groups),
        "wide": size.wide,
        "upsample": view.upsample,
        "zero_point": view.zero_point,
        "owner": ring.owner,
    }
    fields = {
        "valid": 1,
        "base": ring.base + view.groups.start * ring.plane_words,
        "ring_rows": ring.slots,
        "frame_step": size.height % ring.slots,
        "shape": shape,
    }
    return DESCRIPTOR_ENTRY.pack(descriptor=fields, ring=ring_number)


def _descriptors(rng: Random, views: dict[int, View]) -> list[int]:
    """Entries that are not in use hold anything else."""
    rings = list(dict.fromkeys(view.ring for view in views.values()))
    return [
        _descriptor(views[index], rings.index(views[index].ring))
        if index in views
        else DESCRIPTOR.pack(**DESCRIPTOR.unpack(rng.getrandbits(DESCRIPTOR.width)) | {"valid": 0})
        for index in range(max(views, default=-1) + 1)
    ]


def _uop(task: Task, tables: DescriptorTables, addresses: dict[Constant, int]) -> int:
    body = task.fields | {name: tables.numbers[run] for name, run in task.views.items()}
    body |= {name: addresses[constant] for name, constant in task.constants.items()}
    body |= {"store": task.store.base} if task.store else {}
    return UOP.pack(
        opcode=task.opcode,
        wait0=task.waits[0],
        wait1=task.waits[1],
        signal=task.signal,
        row=task.rows.start,
        rows=len(task.rows),
        body=encode_body(task.opcode, body),
    )


def _with_junk(rng: Random, word: int) -> int:
    """In every field that plays no part, and in the bits past the body's end."""
    uop, junk = decode_uop(word), UOP.unpack(rng.getrandbits(UOP_BITS))
    layout = body_layout(uop["opcode"])
    junk["body"] = layout.unpack(junk["body"])
    for *outer, name in list(unused_fields(uop)):
        reduce(getitem, outer, uop)[name] = reduce(getitem, outer, junk)[name]
    past_the_end = rng.getrandbits(BODY_BITS - layout.width) << layout.width
    return UOP.pack(**uop | {"body": encode_body(uop["opcode"], uop["body"]) | past_the_end})


def die_image(
    rng: Random,
    die: int,
    order: list[Task],
    tables: DescriptorTables,
    addresses: dict[Constant, int],
    program: list[int],
) -> DieImage:
    """The queues lie in any order, with gaps between them."""
    uops: list[int] = []
    queues, is_untidy = {}, chance(rng, 0.5)
    for queue in rng.sample(list(CORE_QUEUES), len(CORE_QUEUES)):
        uops += [UOP.pack(opcode=Opcode.JOIN)] * rng.choice([0, 0, 1, 3])
        words = [_uop(task, tables, addresses) for task in order if task.engine == (die, queue)]
        queues[queue] = range(len(uops), len(uops) + len(words))
        uops += [_with_junk(rng, word) if is_untidy else word for word in words]
    entries = {
        LoadTarget.UOP: uops,
        LoadTarget.DESCRIPTOR: _descriptors(rng, tables.views[die]),
        LoadTarget.OASM: program,
    }
    memories = {target: memory_bytes(target, words) for target, words in entries.items()}
    memories[LoadTarget.SRAM] = b"".join(constant.data for constant in addresses)
    return DieImage(memories, dict(sorted(queues.items())))
