"""What a die tells of its engines: their cycles by activity, and a trace of their UOPs."""

from enum import IntEnum

from quadring.spec.layout import Field, layout
from quadring.spec.uop import CORE_QUEUES, EXTERNAL_QUEUES


class EngineActivity(IntEnum):
    """What an engine does in a cycle. In the first four it is busy with a UOP."""

    MOVING = 0
    BANK_CONFLICT = 1
    STREAM = 2
    PIPELINE = 3
    WAITING = 4
    HELD = 5
    SETUP = 6


MEANINGS = {
    EngineActivity.MOVING: "a word of its tensor enters or leaves the SRAM",
    EngineActivity.BANK_CONFLICT: "it lost an SRAM bank to another port",
    EngineActivity.STREAM: "the host, the link or the external memory has no data, or no room",
    EngineActivity.PIPELINE: "it works on what it has, or waits for weights or its output stage",
    EngineActivity.WAITING: "its next UOP waits for data or for room",
    EngineActivity.HELD: "the OASM program holds its next UOP back",
    EngineActivity.SETUP: "its next UOP is being planned",
}

ACTIVITY_SELECT = layout(
    "activity_select",
    "The `ACTIVITY_SELECT` register.",
    Field("activity", 3, "see `EngineActivity`"),
    Field("engine", 3, "its queue; see `Queue`"),
)

ENGINE_TRACE = layout(
    "engine_trace",
    "A die's trace pins. Each engine's UOPs complete in the order of issue.",
    Field("issued", len(CORE_QUEUES), "a bit for each engine that was issued a UOP"),
    Field("done", len(CORE_QUEUES), "a bit for each engine that completed one"),
)

EXTERNAL_TRACE = layout(
    "external_trace",
    "The same for the fetch engine, in each field's low bit, and for the spill engine.",
    Field("issued", len(EXTERNAL_QUEUES), "a bit for each engine that was issued a UOP"),
    Field("done", len(EXTERNAL_QUEUES), "a bit for each engine that completed one"),
)

LAYER_TOTALS = layout(
    "layer_totals",
    "A layer's entry in the profile, as the `PROFILE_*` registers show it.",
    Field("beats", 32, "words that it fed to the array or the vector unit"),
    Field("cycles", 32, "cycles for which it held the compute engine"),
    Field("accesses", 32, "SRAM words that the engine read or wrote for it"),
    Field("gated", 32, "cycles that the engine slept, waiting for it"),
)

ENUMS = (EngineActivity,)
CONSTANTS = {"EngineActivities": (len(EngineActivity), "members of `EngineActivity`")}
LAYOUTS = (ACTIVITY_SELECT, ENGINE_TRACE, EXTERNAL_TRACE, LAYER_TOTALS)
