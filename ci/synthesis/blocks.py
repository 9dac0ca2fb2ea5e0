"""How the design is cut into blocks that are placed one at a time.

A block is a module with everything below it, less the modules that are blocks themselves.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from pyslang import Bag, ast, syntax

from quadring.errors import QuadringError
from quadring.spec.machine import LANES
from quadring.toolchain import rtl_modules, rtl_sources

TOP = "quadring_ring"
PLACED_COLUMNS = 4
# A technology has its own cell for this, so it is left out as an inner block is.
CLOCK_GATE = "clock_gate"


@dataclass(frozen=True)
class Cut:
    """What is taken from a block so that it fits the device."""

    parameters: Mapping[str, int] = field(default_factory=dict)
    # An output of which only the first PLACED_COLUMNS of LANES are kept, with the logic behind it.
    columns_of: str | None = None
    without: str | None = None  # an output that depends on every column, so would keep them all
    is_crossbar: bool = False  # so dense with wires that the usual flow does not route it


CUTS = {
    "quadring_ring": Cut(),
    "ring_supervisor": Cut(),
    "hub_links": Cut(),
    "quadring_die": Cut(),
    "control_subsystem": Cut(),
    "host_register_file": Cut(),
    "memory_subsystem": Cut(),
    "banked_tensor_sram": Cut(),
    "sram_slice": Cut({"BankDepth": 512}, is_crossbar=True),
    "tensor_descriptor_bank": Cut(),
    "local_micro_op_scheduler": Cut(),
    "oasm_sequencer": Cut(),
    "compute_engine": Cut(),
    "window_reader": Cut(),
    "weight_buffer": Cut(),
    "conv_w8a8_banked_engine": Cut(columns_of="result_data_o", without="ram_o"),
    "vector_unit": Cut(),
    "output_stage": Cut(),
    "per_channel_requant": Cut(columns_of="out_data_o", without="ram_o"),
    "normalizer": Cut(),
    "psa_kernel": Cut(),
    "psa_softmax": Cut(),
    "tail_engine": Cut(),
    "transfer_subsystem": Cut(),
    "external_subsystem": Cut(),
    "camera_bridge": Cut(),
    "d2d_link": Cut(),
    "d2d_adapter": Cut(),
}


@dataclass(frozen=True)
class Block:
    name: str
    parameters: Mapping[str, int]
    modules: frozenset[str]
    inner_blocks: frozenset[str]
    dropped_outputs: Mapping[str, Sequence[int]]
    is_crossbar: bool = False


def find_blocks(cuts: Mapping[str, Cut] = CUTS) -> list[Block]:
    """The blocks, with the parameters they have in the default ring. They cover all the RTL.

    Those that only a ring with external memory has come from that ring.
    """
    rings = [_elaborated(f"ExternalMemory={has_ports}") for has_ports in (0, 1)]
    bodies: dict[str, Any] = {}
    for ring in rings:
        for instance in ring.getRoot().topInstances:
            for body in _bodies(instance.body, stop_at=()):
                bodies.setdefault(body.name, body)
    if missing := sorted(cuts.keys() - bodies.keys()):
        raise QuadringError(f"{TOP} has no {', '.join(missing)}. Correct CUTS in {__file__}.")
    blocks = [_block(bodies[name], cuts) for name in cuts]
    covered = {module for block in blocks for module in block.modules}
    if left := sorted(rtl_modules().keys() - covered - {CLOCK_GATE}):
        raise QuadringError(f"No block covers {', '.join(left)}. Add to CUTS in {__file__}.")
    return blocks


def select(blocks: Sequence[Block], patterns: Sequence[str]) -> list[Block]:
    """The blocks whose names match any of the globs."""
    for pattern in patterns:
        if not any(fnmatchcase(block.name, pattern) for block in blocks):
            names = ", ".join(block.name for block in blocks)
            raise QuadringError(f"No block matches '{pattern}'. Choose from {names}.")
    return [b for b in blocks if any(fnmatchcase(b.name, pattern) for pattern in patterns)]


def _elaborated(override: str) -> ast.Compilation:
    options = ast.CompilationOptions()
    options.paramOverrides = [override]
    options.topModules = {TOP}
    compilation = ast.Compilation(Bag([options]))
    for path in rtl_sources(TOP):
        compilation.addSyntaxTree(syntax.SyntaxTree.fromFile(str(path)))
    return compilation


def _block(body: Any, cuts: Mapping[str, Cut]) -> Block:
    cut = cuts[body.name]
    others = [name for name in (*cuts, CLOCK_GATE) if name != body.name]
    reached = frozenset(inner.name for inner in _bodies(body, stop_at=others))
    parameters = {p.name: int(p.value.value) for p in body.parameters if not p.isLocalParam}
    dropped = {}
    if cut.columns_of:
        width = body.findPort(cut.columns_of).type.bitWidth
        dropped[cut.columns_of] = range(width // LANES * PLACED_COLUMNS, width)
    if cut.without:
        dropped[cut.without] = range(body.findPort(cut.without).type.bitWidth)
    return Block(
        name=body.name,
        parameters={**parameters, **cut.parameters},
        modules=reached.difference(others),
        inner_blocks=reached.intersection(others),
        dropped_outputs=dropped,
        is_crossbar=cut.is_crossbar,
    )


def _bodies(body: Any, stop_at: Sequence[str]) -> Iterator[Any]:
    yield body
    if body.name not in stop_at:
        for instance in _instances(body):
            yield from _bodies(instance.body, stop_at)


def _instances(scope: Any) -> Iterator[Any]:
    for member in scope:
        if member.kind == ast.SymbolKind.Instance:
            yield member
        elif member.kind in (ast.SymbolKind.GenerateBlockArray, ast.SymbolKind.InstanceArray) or (
            member.kind == ast.SymbolKind.GenerateBlock and not member.isUninstantiated
        ):
            yield from _instances(member)
