"""The passes of an attention band, and what each part of the kernel should see of one."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from pyuvm import uvm_component

from quadring.bundle.rings import Descriptor
from quadring.spec.arithmetic import Integers, weighted_mean
from quadring.spec.compute import OUTPUT_JOB, PARAMETER_JOB, READ_JOB, SEGMENT, WEIGHT_JOB
from quadring.spec.kernels import Pass
from quadring.spec.machine import LANES
from quadring.spec.memory import DMA_JOB
from quadring.spec.uop import Opcode
from quadring_dv import Env, check, pack_lanes
from quadring_dv.benches._shared.attention_bands import AttentionBand
from quadring_dv.benches._shared.checked_sink import CheckedSink
from quadring_dv.benches._shared.lookup_server import cursor_of
from quadring_dv.benches._shared.seen_attention import SeenBand

PARAMETER_WORDS = LANES + 1


def _passes(body: dict[str, Any]) -> Iterator[tuple[int, Pass]]:
    kinds = [Pass.PRODUCT] if body["product"] else [Pass.MAXIMUM, Pass.EXPONENT, Pass.MIX]
    return product(range(body["heads"]), kinds)


def pass_jobs(body: dict[str, Any], frame: int, rows: range) -> list[dict[str, Any]]:
    band = {"body": body, "frame": frame, "row": rows.start, "rows": len(rows)}
    return [
        {"key_group": head * body["key_groups"], "value_group": head * body["value_groups"]}
        | {"kind": kind, **band}
        for head, kind in _passes(body)
    ]


def as_vectors(sums: Integers) -> list[int]:
    """From `[query, channel]`, group by group."""
    starts = range(0, sums.shape[1], LANES)
    return [pack_lanes(query[start : start + LANES], 32) for start in starts for query in sums]


def softmax_vectors(
    kind: Pass, sums: Integers, tokens: int, sums_before: Integers | None = None
) -> list[int]:
    """What the softmax unit makes of a pass's sums, which are `[query, channel]`.

    `sums_before` are those of the MAXIMUM pass, if they may differ from its EXPONENT's.
    """
    if kind == Pass.PRODUCT:
        return as_vectors(sums)
    if kind == Pass.EXPONENT:
        logits = sums if sums_before is None else sums_before
        return as_vectors(sums - logits[:, :tokens].max(axis=1, keepdims=True))
    return as_vectors(weighted_mean(sums[:, LANES:], sums[:, :1])) if kind == Pass.MIX else []


@dataclass(frozen=True)
class HeadPass:
    band: AttentionBand | SeenBand
    head: int
    kind: Pass

    @property
    def mix(self) -> bool:
        return self.kind == Pass.MIX

    @property
    def writes_result(self) -> bool:
        return self.kind in (Pass.MIX, Pass.PRODUCT)

    @property
    def head_groups(self) -> int:
        return self.band.body["value_groups" if self.mix else "key_groups"]

    @property
    def input_groups(self) -> int:
        return self.band.token_groups if self.mix else self.head_groups

    @property
    def output_groups(self) -> int:
        return self.head_groups if self.mix else self.band.token_groups

    @property
    def sum_groups(self) -> int:
        return self.output_groups + self.mix

    @property
    def beats(self) -> int:
        return self.band.pixels * self.input_groups * self.sum_groups

    @property
    def words(self) -> int:
        """How many `tile_words` gives."""
        return self.band.tokens * self.band.blocks * (self.head_groups + self.mix)

    def place(self, ring: Descriptor, row: int, head_groups: int) -> dict[str, int]:
        """Every head uses the same groups of the workspace, whose `head_groups` is zero."""
        cursor = cursor_of(ring, self.band.frame, row, self.head * head_groups)
        return {name: cursor[name] for name in ("base", "plane_words", "offset")}

    def tile_job(self) -> dict[str, int]:
        band = self.band
        counts = {"groups": self.head_groups, "tokens": band.tokens, "blocks": band.blocks}
        first = self.place(band.value if self.mix else band.key, 0, self.head_groups)
        return first | {"values": self.mix, **counts}

    def softmax_job(self) -> dict[str, int]:
        counts = {"pixels": self.band.pixels, "groups": self.sum_groups}
        return {"kind": self.kind, "last_lanes": (self.band.tokens - 1) % LANES, **counts}

    def tile_words(self) -> Iterator[dict[str, int]]:
        band = self.band
        matrix = (band.values if self.mix else band.keys)[self.head]
        if self.mix:
            matrix = np.pad(matrix, [(0, 0), (LANES, 0)], constant_values=1)
        for output, _, inner in np.ndindex(self.sum_groups, band.blocks, self.input_groups):
            tokens, channels = (inner, output) if self.mix else (output, inner)
            tile = matrix[tokens * LANES :, channels * LANES :][:LANES, :LANES]
            for count, word in enumerate(tile, 1):
                last = count == len(tile)
                yield {"data": pack_lanes(word, 8), "column": not self.mix, "last": last}


def array_sums(band: AttentionBand, head: int, kind: Pass) -> Integers:
    """What the array gives in a pass, as `[query, channel]`."""
    if kind != Pass.MIX:
        return np.pad(band.logits[head], [(0, 0), (0, -band.tokens % LANES)])
    values = np.pad(band.values[head], [(0, 0), (LANES, 0)], constant_values=1)
    mixed: Integers = band.weights[head] @ values
    return mixed


def passes_of(band: AttentionBand | SeenBand) -> list[HeadPass]:
    return [HeadPass(band, head, kind) for head, kind in _passes(band.body)]


class EngineJobs(uvm_component):
    """Checks the jobs that restate a pass for the compute engine."""

    def __init__(self, name: str, parent: Env) -> None:
        super().__init__(name, parent)
        self.pins = parent.pins
        self.segments = CheckedSink("segment", self, layouts={"data": SEGMENT})
        self._weights = CheckedSink("weight", self, layouts={"job": WEIGHT_JOB})
        self.parameters = CheckedSink("parameter", self, layouts={"job": PARAMETER_JOB})

    def expect_prefetches(self, step: HeadPass) -> None:
        band, body = step.band, step.band.body
        source = band.workspace if step.mix else band.query
        self.segments.expect(
            step.place(source, band.rows.start, 0 if step.mix else step.head_groups)
            | {"row": 0, "row_words": band.width, "groups": step.input_groups}
            | {"upsample": 0, "zero_point": source.zero_point}
        )
        counts = {"tiles": step.input_groups, "blocks": band.blocks, "groups": step.sum_groups}
        self._weights.expect({"streamed": 1, **counts})
        job = {"groups": step.output_groups, "use_table": not step.writes_result}
        if step.writes_result:
            first = body["parameters"] + step.head * step.output_groups * PARAMETER_WORDS
            self.parameters.expect(job | {"parameters": first})
        elif step.kind == Pass.EXPONENT:
            table = {"table_address": body["table_address"]}
            self.parameters.expect(job | table | {"parameters": body["exponent_parameters"]})

    def check_issue(self, step: HeadPass) -> None:
        band, pins, rows = step.band, self.pins, len(step.band.rows)
        taps = {f"{n}_{axis}": 1 for n in ("kernel", "stride", "dilation") for axis in "hw"}
        read = {"opcode": Opcode.CONV, "window": taps | {"pad_top": 0, "pad_left": 0}, "top": 0}
        read |= {"rows": rows, "width": band.width, "input_height": rows, "input_width": band.width}
        read |= {"groups": step.sum_groups, "segments": 1}
        read |= {"nine_taps": 0, "block_rows": 0, "holds_factor": 0, "phase_shift": 0, "twice": 0}
        check(READ_JOB.unpack(pins.read_job_o), read, "read job")
        if step.kind == Pass.MAXIMUM:
            return
        is_result = step.writes_result
        output = {"pixels": band.pixels, "groups": step.output_groups, "use_table": not is_result}
        wide = is_result and band.output.wide
        output |= {"add_residual": 0, "wide": wide, "phase_shift": 0, "row_words": 0}
        check(OUTPUT_JOB.unpack(pins.output_job_o), output, "output job")
        ring = band.output if is_result else band.workspace
        destination = step.place(ring, band.rows.start, step.output_groups if is_result else 0)
        words = band.pixels << wide
        destination |= {"words": words, "burst": words, "planes": step.output_groups}
        check(DMA_JOB.unpack(pins.destination_job_o), destination, "destination")
