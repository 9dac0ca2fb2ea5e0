"""What `compile` and `inspect` print of the work on the dies and on the host."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from quadring.errors import some_of
from quadring.profile.causes import largest_first

_MOST_NAMES = 3


def describe_share(macs: int | None, on_dies: int, utilization: float | None) -> str:
    text = f"On the dies: {on_dies:,} MACs"
    if macs is None:
        text += "; the host's cannot be counted"
    elif macs:
        # Rounded down, so that 100% means all.
        text += f" of {macs:,} ({on_dies * 1000 // macs / 10:.1f}%)"
    return (
        text if utilization is None else f"{text}, at a predicted utilisation of {utilization:.1%}"
    )


def describe_causes(shares: Mapping[str, float]) -> Iterator[str]:
    yield "Where the multipliers' cycles go:"
    for cause, share in largest_first(shares):
        yield f"  {share:6.1%}  {cause}"


def describe_external(report: Mapping[str, Any]) -> list[str]:
    if not (external := report.get("external_memory")):
        return []
    moved, live = external["bytes_per_frame"], external["live_sram_bytes"]
    return [
        f"External memory: {external['bytes']:,} bytes, {external['image_bytes']:,} of constants",
        f"  Per frame, the dies fetch {moved['fetched_constants']:,} bytes of constants and "
        f"{moved['fetched_tensors']:,} of tensors, and spill {moved['spilled_tensors']:,}.",
        f"  The fullest die holds {live['late_loads']:,} bytes at once. Loading constants as early "
        f"as possible would take {live['early_loads']:,}.",
    ]


def describe_parts(report: Mapping[str, Any]) -> list[str]:
    """What it costs that the host runs operators between layers."""
    if not (parts := report.get("parts")):
        return []
    keys = "macs", "predicted_interval", "input_bytes", "output_bytes", "load_bytes"
    titles = "MACs", "interval", "bytes in", "bytes out", "bytes to load"
    crossing = sum(part["input_bytes"] + part["output_bytes"] for part in parts)
    return [
        "part" + "".join(f"{title:>15}" for title in titles),
        *(f"{at:4}" + "".join(f"{part[k]:15,}" for k in keys) for at, part in enumerate(parts)),
        f"The dies take {report['predicted_interval']:,} cycles per frame in all, and {crossing:,} "
        "bytes cross the host's ports.",
        "They are loaded again for each part, and wait while the host computes.",
    ]


def describe_host(groups: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    yield "On the host:" if groups else "On the host: nothing"
    for group in groups:
        names = some_of(group["nodes"], _MOST_NAMES)
        macs = f", {group['macs']:,} MACs in all" if group["macs"] else ""
        yield f"  {names} ({group['op']}): {group['reason']}"
        if others := group["kept_with_them"]:
            yield f"    with {', '.join(f'{count} {op}' for op, count in others.items())}{macs}"
