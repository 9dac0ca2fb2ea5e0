"""Random attention layers and tails."""

import math
from dataclasses import dataclass
from random import Random

from quadring.spec.kernels import (
    MAX_ANCHORS,
    MAX_QUERIES,
    TAIL_BODY,
    WEIGHTED_MEAN_FRACTION_BITS,
    slot_words,
)
from quadring.spec.machine import LANES, LAYER_TAGS, groups_of
from quadring.spec.uop import Opcode
from quadring_dv.programs import constants
from quadring_dv.programs.constants import TYPICAL_BYTE
from quadring_dv.programs.dataflow import Dataflow
from quadring_dv.programs.draft import Access, Ring, Size, Task, View
from quadring_dv.programs.draws import chance, skewed

Map = tuple[int, int]  # a height and a width


def _map(rng: Random, longest: int) -> Map:
    return rng.randint(1, longest), rng.randint(1, longest)


@dataclass(frozen=True)
class AttentionShape:
    queries: Map
    keys: Map
    heads: int = 1
    key_groups: int = 1
    value_groups: int = 1
    values: Map | None = None  # as many pixels as the keys have
    unused: int = 0  # the last pixels of K and V, which are no tokens

    @classmethod
    def small(cls, rng: Random) -> "AttentionShape":
        heads, key_groups, value_groups = (rng.choice([1, 1, 1, 2]) for _ in range(3))
        queries, keys = _map(rng, 4), _map(rng, 6)
        unused = rng.choice([0, rng.randrange(math.prod(keys))])
        return cls(queries, keys, heads, key_groups, value_groups, unused=unused)


@dataclass(frozen=True)
class TailShape:
    levels: tuple[Map, ...]
    classes: int
    keep: int
    results: int

    @classmethod
    def small(cls, rng: Random) -> "TailShape":
        levels = tuple(_map(rng, 4) for _ in range(rng.randint(1, 3)))
        return cls(levels, skewed(rng, 1, 33), skewed(rng, 1, 20), skewed(rng, 1, 24))


def _operand(flow: Dataflow, die: int, size: Size) -> View:
    ring = flow.operand(die, size, lambda s: s[:2] == size[:2] and s.groups >= size.groups)
    return flow.view(ring, size.groups)


def add_attention(flow: Dataflow, die: int, shape: AttentionShape) -> None:
    """Its queries, keys and values may be maps of three different shapes."""
    rng, pixels = flow.rng, math.prod(shape.keys)
    tokens = pixels - shape.unused
    assert math.prod(shape.queries) <= MAX_QUERIES
    key_groups, value_groups = shape.heads * shape.key_groups, shape.heads * shape.value_groups
    query = _operand(flow, die, Size(*shape.queries, key_groups))
    key = _operand(flow, die, Size(*shape.keys, key_groups))
    values = shape.values or rng.choice([shape.keys, shape.keys[::-1], (1, pixels), (pixels, 1)])
    value = _operand(flow, die, Size(*values, value_groups))
    workspace = Ring(die, die, Size(*shape.queries, groups_of(tokens)), "workspace")
    size = Size(*shape.queries, value_groups, chance(rng, 0.3))
    result = flow.tensor(die, size, Opcode.ATTENTION)

    views = {
        "source": (query, key, value, View.whole(workspace, zero_point=-128)),
        "destination": (flow.view(result, size.groups),),
    }
    typical_logit = math.sqrt(2 * LANES * shape.key_groups) * TYPICAL_BYTE**2
    typical_mean = TYPICAL_BYTE / tokens**0.3 * (1 << WEIGHTED_MEAN_FRACTION_BITS)
    loaded = {
        "exponent_parameters": constants.exponent_parameters(rng, groups_of(tokens), typical_logit),
        "table_address": constants.exponent_table(rng),
        "parameters": constants.parameters(rng, size.groups, typical_mean, size.wide),
    }
    fields = {name: getattr(shape, name) for name in ("heads", "key_groups", "value_groups")}
    whole = [Access(view.ring, range(view.ring.size.height)) for view in (key, value)]
    job = []
    for rows in flow.bands(size.height):
        task = Task.of(die, Opcode.ATTENTION, rows, views=views, constants=loaded)
        task.fields = fields | {"tokens": tokens, "tag": skewed(rng, 0, LAYER_TAGS - 1)}
        task.reads = [Access(query.ring, rows), *whole]
        task.writes = [Access(workspace, rows), Access(result, rows)]
        job.append(task)
    flow.finish(job, result)


def add_product(flow: Dataflow, die: int, shape: AttentionShape) -> None:
    """An `ATTENTION` that stops at Q times K."""
    rng, tokens = flow.rng, math.prod(shape.keys) - shape.unused
    query, key = (
        _operand(flow, die, Size(*each, shape.heads * shape.key_groups))
        for each in (shape.queries, shape.keys)
    )
    size = Size(*shape.queries, shape.heads * groups_of(tokens), chance(rng, 0.3))
    result = flow.tensor(die, size, Opcode.ATTENTION)
    views = {"source": (query, key), "destination": (flow.view(result, size.groups),)}
    typical_sum = math.sqrt(2 * LANES * shape.key_groups) * TYPICAL_BYTE**2
    loaded = {"parameters": constants.parameters(rng, size.groups, typical_sum, size.wide)}
    fields = {"product": 1, "heads": shape.heads, "key_groups": shape.key_groups}
    fields |= {"tokens": tokens, "value_groups": groups_of(tokens)}
    job = []
    for rows in flow.bands(size.height):
        task = Task.of(die, Opcode.ATTENTION, rows, views=views, constants=loaded)
        task.fields = fields | {"tag": skewed(rng, 0, LAYER_TAGS - 1)}
        task.reads = [Access(query.ring, rows), Access(key.ring, range(key.ring.size.height))]
        task.writes = [Access(result, rows)]
        job.append(task)
    flow.finish(job, result)


def add_tail(flow: Dataflow, die: int, shape: TailShape) -> None:
    """Each band has its own grid of anchors, and their numbers have gaps and come in any order."""
    rng, job = flow.rng, []
    for level in shape.levels:
        logits = _operand(flow, die, Size(*level, groups_of(shape.classes), wide=True))
        boxes = _operand(flow, die, Size(*level, 1, wide=True))
        views = {"source": (logits, boxes)}
        for rows in flow.bands(level[0]):
            reads = [Access(logits.ring, rows), Access(boxes.ring, rows)]
            task = Task.of(die, Opcode.COLLECT, rows, views=views, reads=reads)
            highest, steps = TAIL_BODY["origin"].limits[1], max(rows.stop, level[1]) - 1
            step = skewed(rng, 0, highest // max(steps, 1))
            task.fields = {"step": step, "origin": skewed(rng, 0, highest - step * steps)}
            job.append(task)

    anchors = {task: len(task.rows) * task.reads[0].ring.size.width for task in job}
    number, spare = 0, MAX_ANCHORS - sum(anchors.values())
    for task in rng.sample(job, len(job)):
        gap = skewed(rng, 0, spare)
        task.fields["first_anchor"] = number + gap
        number, spare = number + gap + anchors[task], spare - gap
    if chance(rng, 0.5):
        rng.shuffle(job)

    result = flow.tensor(die, Size(shape.results, 1, 1, wide=True), Opcode.MERGE)
    merge = Task.of(die, Opcode.MERGE, range(shape.results))
    merge.views = {"destination": (flow.view(result, 1),)}
    merge.constants = {"table_address": constants.ragged_table(rng)}
    merge.writes = [Access(result, merge.rows)]
    store = Ring(die, die, Size(1, (shape.keep + 1) * slot_words(shape.classes), 1), "store", 1)
    for task in (*job, merge):
        task.fields |= {"keep": shape.keep, "classes": shape.classes}
        task.store = store
        task.writes.append(Access(store, range(1)))
    flow.finish([*job, merge], result)
