"""What the engines assume of a UOP's operands, and do not check themselves.

A program that breaks one of these rules runs on the RTL, and gives results that mean nothing. Each
function yields pairs: whether a rule holds, and the rule. A rule may rely on those before it.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from quadring.bundle.constants import constants_read, decode_requantizer, phase_side
from quadring.bundle.contents import Bundle
from quadring.bundle.external import external_rules
from quadring.bundle.rings import Descriptor
from quadring.spec.compute import MEAN_MAX_TAPS
from quadring.spec.depthwise import MOST_STRIDE
from quadring.spec.frames import CONTEXTS
from quadring.spec.input import input_beats
from quadring.spec.kernels import MAX_ANCHORS, MAX_KEPT, MAX_QUERIES, TAIL_BODY, decode_uop
from quadring.spec.machine import (
    FOLD_PAIRS,
    GROUP_BITS,
    MAX_SEGMENTS,
    PATCH_GROUPS,
    ROW_BITS,
    WORD_BYTES,
    groups_of,
)
from quadring.spec.norm import MAX_NORM_PIXELS
from quadring.spec.normalizer import Normalizer, mean_share
from quadring.spec.registers import LoadTarget
from quadring.spec.uop import COMPUTE_OPCODES, QUEUE_OPCODES, Opcode, Queue

Rules = Iterator[tuple[bool, str]]
Uop = dict[str, Any]

_MOST_ROWS = (1 << ROW_BITS) - 1
_MOST_COORDINATE = (4 << ROW_BITS) - 1  # the window walker's wrap beyond this
_FULL_WEIGHT = 255


class _Die:
    def __init__(self, bundle: Bundle, index: int) -> None:
        self.index, self.image, self.bundle = index, bundle.dies[index], bundle
        self.uops = [decode_uop(word) for word in self.image.entries(LoadTarget.UOP)]
        self.descriptors = list(map(Descriptor.decode, self.image.entries(LoadTarget.DESCRIPTOR)))

    def has(self, first: int, count: int = 1) -> bool:
        named = self.descriptors[first : first + count]
        return len(named) == count and all(each.valid for each in named)


def _descriptor_rules(ring: Descriptor) -> Rules:
    yield (
        min(ring.ring_rows, ring.height, ring.width, ring.groups) > 0,
        "a descriptor has at least one slot, row, column and group",
    )
    yield ring.width <= _MOST_ROWS, f"a row has at most {_MOST_ROWS:,} pixels"
    yield ring.row_words == ring.width << ring.wide, "a row of 16-bit pixels has an even length"
    yield ring.frame_step < ring.ring_rows, "frame_step is below ring_rows"


def _sync_rules(uop: Uop, counters: int) -> Rules:
    waits, signals = [uop["wait0"], uop["wait1"]], [uop["signal"]]
    signals += (
        [uop["body"]["remote_signal"]] if uop["opcode"] in (Opcode.SEND, Opcode.GRANT) else []
    )
    for each in waits + signals:
        if each["enable"]:
            yield each["counter"] < counters, "a wait or a signal names a counter that exists"
            yield each["step"] > 0, "steps count from 1"
            # With more, and the frames in flight, the difference of two stamps could change sign.
            yield each.get("frames_back", 0) <= CONTEXTS, f"frames_back is at most {CONTEXTS}"
    yield uop["opcode"] != Opcode.JOIN or not uop["signal"]["enable"], "a JOIN has no signal"


def _band_rules(uop: Uop, *rings: Descriptor) -> Rules:
    inside = all(uop["row"] + uop["rows"] <= ring.height for ring in rings)
    yield uop["rows"] > 0 and inside, "a band has rows, and ends within its tensors"


def _axis_rules(uop: Uop, sources: Sequence[Descriptor], axis: str, outputs: int) -> Rules:
    """Down or across. The first source decides which taps are padding."""
    window = uop["body"]["window"]
    kernel, stride, dilation = (
        window[f"{name}_{axis}"] for name in ("kernel", "stride", "dilation")
    )
    yield min(kernel, stride, dilation) > 0, "kernels, strides and dilations are at least 1"
    last = (outputs - 1) * stride + (kernel - 1) * dilation
    last -= window["pad_top" if axis == "h" else "pad_left"]
    yield last <= _MOST_COORDINATE, f"no tap lies beyond row or column {_MOST_COORDINATE:,}"
    extents = [(each.height if axis == "h" else each.width) << each.upsample for each in sources]
    if sources[0].upsample < ROW_BITS:
        yield extents[0] <= _MOST_ROWS, f"an upsampled side has at most {_MOST_ROWS:,} pixels"
    else:
        yield last < _MOST_ROWS, f"a broadcast ends after {_MOST_ROWS:,} rows and columns"
    yield min(extents) > min(last, extents[0] - 1), "every source covers the taps in the first"


def _line_buffer_rules(window: dict[str, int]) -> Rules:
    for axis in "hw":
        yield (
            window[f"dilation_{axis}"] == 1 and window[f"stride_{axis}"] <= MOST_STRIDE,
            "DEPTHWISE_WINDOW has no dilation, and a stride of 1 or 2",
        )


def _phase_rules(uop: Uop, result: Descriptor, side: int) -> Rules:
    body = uop["body"]
    yield (
        result.groups * side**2 < 1 << GROUP_BITS,
        f"a layer's groups have at most {(1 << GROUP_BITS) - 1} phases in all",
    )
    yield (
        uop["row"] % side == uop["rows"] % side == result.width % side == 0,
        "a band holds as many pixels of each phase, and starts with the first",
    )
    yield (
        body["window"]["stride_h"] == body["window"]["stride_w"] == 1 and not body["add_residual"],
        "a layer with phases has a stride of 1, and no residual",
    )


def _norm_rules(uop: Uop, result: Descriptor) -> Rules:
    normalizer = Normalizer.decode(uop["body"]["norm"], result.groups)
    yield (
        uop["rows"] * result.width <= MAX_NORM_PIXELS and not result.upsample,
        f"a band that is normalised has at most {MAX_NORM_PIXELS} pixels, and no phases",
    )
    yield (
        normalizer.share in (0, mean_share(normalizer.channels)),
        "share is 0, or the nearest to one over the channels",
    )


def _compute_rules(uop: Uop, die: _Die) -> Rules:
    opcode, body = uop["opcode"], uop["body"]
    fewest, most = {Opcode.CONV: (1, MAX_SEGMENTS), Opcode.PRODUCT: (2, 2)}.get(opcode, (1, 1))
    yield fewest <= body["segments"] <= most, "it has as many segments as its opcode takes"
    residual = [body["residual"]] if body["add_residual"] else []
    yield (
        die.has(body["source"], body["segments"])
        and all(map(die.has, [body["destination"], *residual])),
        "it names descriptors that are in use",
    )
    sources = die.descriptors[body["source"] :][: body["segments"]]
    result, *addends = (die.descriptors[index] for index in (body["destination"], *residual))
    yield from _band_rules(uop, result, *addends)
    yield not any(each.wide for each in sources + addends), "its operands have 8 bits"
    yield all(each.ring != result.ring for each in sources + addends), "it does not work in place"
    yield (
        opcode == Opcode.CONV or all(each.groups == result.groups for each in sources),
        "only CONV changes the number of groups",
    )
    yield (
        all((each.width, each.groups) == (result.width, result.groups) for each in addends),
        "a residual has the result's width and groups",
    )
    yield from _axis_rules(uop, sources, "h", uop["row"] + uop["rows"])
    yield from _axis_rules(uop, sources, "w", result.width)
    taps = body["window"]["kernel_h"] * body["window"]["kernel_w"]
    yield opcode != Opcode.PRODUCT or taps == 1, "PRODUCT has one tap"
    yield opcode != Opcode.MEAN or taps <= MEAN_MAX_TAPS, f"MEAN has at most {MEAN_MAX_TAPS} taps"
    if opcode == Opcode.DEPTHWISE_WINDOW:
        yield from _line_buffer_rules(body["window"])
    if "norm" in body:
        yield from _norm_rules(uop, result)
    if (side := phase_side(opcode, result)) > 1:
        yield from _phase_rules(uop, result, side)


def _attention_rules(uop: Uop, die: _Die) -> Rules:
    body = uop["body"]
    yield (
        die.has(body["source"], 4) and die.has(body["destination"]),
        "it names descriptors that are in use",
    )
    query, key, value, workspace = operands = die.descriptors[body["source"] :][:4]
    result = die.descriptors[body["destination"]]
    yield from _band_rules(uop, query, workspace, result)
    yield not any(each.wide for each in operands), "its operands have 8 bits"
    rings = [each.ring for each in (*operands, result)]
    yield rings.count(workspace.ring) == rings.count(result.ring) == 1, "it does not work in place"
    yield query.width == workspace.width == result.width, "Q, the workspace and O have one width"
    yield uop["rows"] * query.width <= MAX_QUERIES, f"a band has at most {MAX_QUERIES} queries"
    yield (
        0 < body["tokens"] <= min(key.height * key.width, value.height * value.width)
        and workspace.groups == groups_of(body["tokens"]),
        "K and V have a pixel for each token, and the workspace a channel",
    )
    yield (
        query.groups == key.groups == body["heads"] * body["key_groups"]
        and value.groups == result.groups == body["heads"] * body["value_groups"],
        "Q, K, V and O have the groups of all heads",
    )


def _product_rules(uop: Uop, die: _Die) -> Rules:
    body = uop["body"]
    yield (
        die.has(body["source"], 2) and die.has(body["destination"]),
        "it names descriptors that are in use",
    )
    (query, key), result = (
        die.descriptors[body["source"] :][:2],
        die.descriptors[body["destination"]],
    )
    yield from _band_rules(uop, query, result)
    yield not (query.wide or key.wide), "its operands have 8 bits"
    yield result.ring not in (query.ring, key.ring), "it does not work in place"
    yield query.width == result.width, "Q and O have one width"
    yield uop["rows"] * query.width <= MAX_QUERIES, f"a band has at most {MAX_QUERIES} queries"
    yield (
        0 < body["tokens"] <= key.height * key.width
        and body["value_groups"] == groups_of(body["tokens"]),
        "K has a pixel for each token, and a head of O a channel",
    )
    yield (
        query.groups == key.groups == body["heads"] * body["key_groups"]
        and result.groups == body["heads"] * body["value_groups"],
        "Q, K and O have the groups of all heads",
    )


def _tail_rules(uop: Uop, die: _Die) -> Rules:
    body = uop["body"]
    yield min(body["keep"], body["classes"]) > 0, "it keeps at least one anchor and has a class"
    if uop["opcode"] == Opcode.MERGE:
        yield die.has(body["destination"]), "it names descriptors that are in use"
        result = die.descriptors[body["destination"]]
        yield from _band_rules(uop, result)
        yield (
            uop["row"] == 0 and uop["rows"] <= MAX_KEPT,
            f"MERGE writes up to {MAX_KEPT} rows from 0",
        )
        yield (
            (result.wide, result.width, result.groups) == (1, 1, 1),
            "a row of MERGE's result is one pixel of one 16-bit group",
        )
        return
    yield die.has(body["source"], 2), "it names descriptors that are in use"
    logits, boxes = die.descriptors[body["source"] :][:2]
    yield from _band_rules(uop, logits, boxes)
    yield (
        logits.wide == boxes.wide == 1 and logits.width == boxes.width,
        "the logits and the boxes have 16 bits and one width",
    )
    yield logits.groups == groups_of(body["classes"]), "the logits have the groups of the classes"
    farthest = body["origin"] + body["step"] * (max(uop["row"] + uop["rows"], logits.width) - 1)
    yield farthest <= TAIL_BODY["origin"].limits[1], "an anchor's coordinates have 15 bits"


def _transfer_rules(uop: Uop, die: _Die, dies: Sequence[_Die]) -> Rules:
    opcode, body = uop["opcode"], uop["body"]
    if opcode in (Opcode.SEND, Opcode.GRANT):
        yield (
            0 < body["dies"] < 1 << len(dies) and not body["dies"] >> die.index & 1,
            "its destinations are one or more other dies of the ring",
        )
    if opcode == Opcode.GRANT:
        return
    yield die.has(body["descriptor"]), "it names descriptors that are in use"
    ring = die.descriptors[body["descriptor"]]
    yield from _band_rules(uop, ring)
    if opcode == Opcode.INPUT:
        yield die is dies[0], "only the first die has an input"
        groups = PATCH_GROUPS if body["patches"] else 1
        yield (
            not body["fold"]
            or (ring.groups == groups and not ring.wide and ring.width <= FOLD_PAIRS),
            f"a folded row has at most {FOLD_PAIRS:,} words, of one 8-bit group or two of patches",
        )
        yield body["fold"] or not body["patches"], "an INPUT of patches folds"
        yield (
            not body["packed"] or (body["fold"] and ring.width % 2 == 0),
            "a packed INPUT folds, and its rows have whole beats of four pixels",
        )
    elif opcode == Opcode.OUTPUT:
        yield die is dies[-1], "only the last die has an output"
    for remote in dies if opcode == Opcode.SEND else ():
        if body["dies"] >> remote.index & 1:
            yield remote.has(body["remote_descriptor"]), "it names descriptors that are in use"
            copy = remote.descriptors[body["remote_descriptor"]]
            yield from _band_rules(uop, copy)
            yield copy.owner == die.index, "the sender owns the tensor on each destination"
            yield (
                (copy.row_words, copy.groups, copy.wide)
                == (ring.row_words, ring.groups, ring.wide),
                "a tensor's rows have one shape on the sender and on each destination",
            )


def _constant_rules(uop: Uop, die: _Die, streamed: Mapping[str, range]) -> Rules:
    body, data, loaded = uop["body"], {}, die.image.memories[LoadTarget.SRAM]
    for field, run in (constants_read(uop, die.descriptors) | dict(streamed)).items():
        image = die.bundle.external_image if field in streamed else loaded
        data[field] = image[run.start * WORD_BYTES : run.stop * WORD_BYTES]
    pieces = np.frombuffer(data.get("table_address", b""), "<i2")
    yield np.array_equal(pieces[1:-1:2], pieces[2::2]), "a table's pieces meet end to end"
    for field in data.keys() & {"parameters", "exponent_parameters"}:
        stage = decode_requantizer(data[field], b"")
        is_wide = field == "parameters" and die.descriptors[body["destination"]].wide
        top = 1 << (15 if is_wide else 7)
        in_order = np.all(stage.pre_low <= stage.pre_high) and np.all(stage.low <= stage.high)
        yield bool(in_order), "a lower clamp is not above its upper one"
        yield -top <= np.min(stage.low) and np.max(stage.high) < top, "the clamps fit the element"
    if "exponent_parameters" in data:
        exponent = decode_requantizer(data["exponent_parameters"], data["table_address"])
        stored = exponent(np.zeros_like(exponent.bias))[: body["tokens"]]
        zero_point = die.descriptors[body["source"] + 3].zero_point
        yield (
            bool(np.all(stored - zero_point == _FULL_WEIGHT)),
            f"a query's largest logit has the weight {_FULL_WEIGHT}",
        )


def _frame_rules(queue: Queue, uops: Sequence[Uop], die: _Die) -> Rules:
    """Of a queue's UOPs other than JOINs."""
    yield bool(uops), "a queue holds more than JOINs"
    ends_here = [False] * (len(uops) - 1) + [True]
    if queue == Queue.INPUT:
        ends = None
        for uop in (uop for uop in uops if uop["body"]["patches"]):
            ring = die.descriptors[uop["body"]["descriptor"]].ring
            yield (
                uop["row"] == 0 or ends == (ring, uop["row"]),
                "bands of patches follow one another",
            )
            ends = ring, uop["row"] + uop["rows"]
    if queue == Queue.OUTPUT:
        yield [uop["body"]["last"] for uop in uops] == ends_here, "the last OUTPUT alone has `last`"
    if queue == Queue.TAIL:
        merges = [uop["opcode"] == Opcode.MERGE for uop in uops]
        yield len(uops) > 1 and merges == ends_here, "a frame has COLLECTs and then one MERGE"
        shared = {tuple(uop["body"][name] for name in ("store", "keep", "classes")) for uop in uops}
        yield len(shared) == 1, "a frame's COLLECTs and MERGE agree on store, keep and classes"
        anchors = np.concatenate(
            [
                body["first_anchor"] + np.arange(rows * die.descriptors[body["source"]].width)
                for body, rows in ((uop["body"], uop["rows"]) for uop in uops[:-1])
            ]
        )
        yield (
            anchors.max() < MAX_ANCHORS and len(np.unique(anchors)) == len(anchors),
            f"each anchor has a number of its own, below {MAX_ANCHORS:,}",
        )


def _uop_rules(uop: Uop, queue: Queue, die: _Die, dies: Sequence[_Die], counters: int) -> Rules:
    opcode = uop["opcode"]
    yield opcode in (Opcode.JOIN, *QUEUE_OPCODES[queue]), "a UOP is in its engine's queue"
    yield from _sync_rules(uop, counters)
    if opcode in COMPUTE_OPCODES:
        yield from _compute_rules(uop, die)
    elif opcode == Opcode.ATTENTION:
        yield from (_product_rules if uop["body"]["product"] else _attention_rules)(uop, die)
    elif opcode == Opcode.EXTERNAL:
        bundle = die.bundle
        yield (
            bundle.machine.external_memory,
            "a fetch or a spill needs external memory",
        )
        image_words = len(bundle.external_image) // WORD_BYTES
        yield from external_rules(uop, queue, image_words, bundle.external_words)
    elif queue == Queue.TAIL and opcode != Opcode.JOIN:
        yield from _tail_rules(uop, die)
    elif opcode != Opcode.JOIN:
        yield from _transfer_rules(uop, die, dies)


def _broken(subject: str, rules: Rules) -> Iterator[str]:
    return (f"{subject} breaks the rule that {rule}" for holds, rule in rules if not holds)


def operand_faults(bundle: Bundle) -> Iterator[str]:
    """Only the first means anything."""
    dies = [_Die(bundle, index) for index in range(len(bundle.dies))]
    for die in dies:
        for index, ring in enumerate(die.descriptors):
            if ring.valid:
                yield from _broken(
                    f"descriptor {index} of die {die.index}", _descriptor_rules(ring)
                )
    for die in dies:
        for queue, addresses in die.image.queues.items():
            for address in addresses:
                rules = _uop_rules(
                    die.uops[address], queue, die, dies, bundle.machine.sync_counters
                )
                yield from _broken(f"UOP {address} of die {die.index}", rules)
            if addresses:
                uops = [die.uops[at] for at in addresses if die.uops[at]["opcode"] != Opcode.JOIN]
                name = f"the {queue.name.lower()} queue of die {die.index}"
                yield from _broken(name, _frame_rules(queue, uops, die))


def stream_faults(bundle: Bundle) -> Iterator[str]:
    """For a bundle without operand faults. The host must lay a frame out as die 0 takes it."""
    die, beats = _Die(bundle, 0), 0
    for uop in (die.uops[address] for address in die.image.queues.get(Queue.INPUT, ())):
        if uop["opcode"] == Opcode.INPUT:
            body = uop["body"]
            ring = die.descriptors[body["descriptor"]]
            beats += uop["rows"] * ring.row_words * input_beats(body, ring.groups)
    if beats != bundle.input.words:
        yield f"die 0's INPUTs take {beats:,} beats of a frame that has {bundle.input.words:,}"


def constant_faults(
    bundle: Bundle, streamed: Mapping[tuple[int, int], Mapping[str, range]]
) -> Iterator[str]:
    """For a bundle whose layers name loaded constants, the same in every band.

    `streamed` gives the external words of those that are fetched, by die and UOP.
    """
    for die in (_Die(bundle, index) for index in range(len(bundle.dies))):
        layers = {
            uop["body"]["destination"]: address
            for address, uop in enumerate(die.uops)
            if constants_read(uop, die.descriptors)
        }
        for address in layers.values():
            rules = _constant_rules(die.uops[address], die, streamed.get((die.index, address), {}))
            yield from _broken(f"UOP {address} of die {die.index}", rules)
