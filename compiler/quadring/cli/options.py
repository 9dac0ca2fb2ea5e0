"""Options that several commands share."""

import argparse
from collections.abc import Callable
from dataclasses import fields
from typing import TypeVar

from quadring.spec.machine import Machine

_SIZES = [field.name for field in fields(Machine) if field.name != "dies"]
T = TypeVar("T")


def list_of(kind: Callable[[str], T], example: str) -> Callable[[str], tuple[T, ...]]:
    def parse(text: str) -> tuple[T, ...]:
        try:
            return tuple(kind(part.strip()) for part in text.split(","))
        except ValueError:
            raise argparse.ArgumentTypeError(f"{text!r} is not a list like {example}") from None

    return parse


def _size(text: str) -> tuple[str, int]:
    name, value = text.split("=")
    if name not in _SIZES:
        raise argparse.ArgumentTypeError(f"{name!r} is not one of {', '.join(_SIZES)}")
    return name, int(value)


def add_graph_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--input-shape",
        type=list_of(int, "1,3,320,320"),
        metavar="1,3,H,W",
        help="fix a dynamic input's size",
    )
    add(
        "--outputs",
        type=list_of(str, "a,b"),
        metavar="TENSOR,...",
        help="cut the graph at these tensors",
    )


def add_machine_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--dies", type=int, default=Machine().dies, metavar="N", help="1, 2 or 4 (the default)")
    add(
        "--machine",
        type=list_of(_size, "bank_depth=4096,uops=1024"),
        default=(),
        metavar="SIZE=N,...",
        help=f"other RAM sizes: {', '.join(_SIZES)}",
    )


def machine_of(options: argparse.Namespace) -> Machine:
    return Machine(dies=options.dies, **dict(options.machine))
