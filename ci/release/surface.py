"""Lists what a program may rely on, in the Quadring that Python finds."""

import argparse
import inspect
import json
import os
import re
import runpy
import subprocess
import sys
from collections.abc import Callable, Iterator
from enum import Enum
from importlib import import_module
from pathlib import Path

from pyslang import ast, syntax

import quadring
from quadring.spec.registers import REGISTERS
from quadring.spec.ring_registers import RING_REGISTERS

Surface = dict[str, list[str]]
"""What each thing offers. An entry that starts with `NEEDS` is what it demands instead."""
Entries = Iterator[tuple[str, list[str]]]

NEEDS = "needs "
CHECKOUT = Path(quadring.__file__).parents[2]
PACKAGES = (
    "quadring",
    "quadring.api",
    "quadring.bundle",
    "quadring.evaluate",
    "quadring.examples",
    "quadring.inspect",
    "quadring.lower",
    "quadring.onnx_import",
    "quadring.onnx_import.kernels",
    "quadring.onnx_import.operators",
    "quadring.partition",
    "quadring.quantize",
    "quadring.run.model",
    "quadring.schedule",
    "quadring.timing",
    "quadring.toolchain",
    "quadring_dv",
)
# These have no `__all__`, but the release's manual sends its reader to them.
MODULES = (
    "quadring.demo.shapes",
    "quadring.run.camera",
    "quadring.spec.arithmetic",
    "quadring.spec.link",
    "quadring.spec.machine",
)
PROGRAMS = {"quadring": "quadring.cli.main", "quadring-dv": "quadring_dv.cli"}


def python_names() -> Entries:
    for name in (*PACKAGES, *MODULES):
        module = import_module(name)
        names = getattr(module, "__all__", None) or [
            each
            for each, value in vars(module).items()
            if getattr(value, "__module__", None) == name and not each.startswith("_")
        ]
        yield name, sorted(names)
        for each in names:
            yield from _described(f"{name}.{each}", getattr(module, each))


def _described(name: str, value: object) -> Entries:
    if inspect.isfunction(value):
        yield f"{name}()", _parameters(value)
    elif inspect.isclass(value) and issubclass(value, Enum):
        yield name, [f"{member.name}={member.value}" for member in value]
    elif inspect.isclass(value):
        own = [base for base in value.__mro__ if base.__module__.startswith("quadring")]
        members = {each for base in own for each in (*vars(base), *inspect.get_annotations(base))}
        members -= {each for each in members if each.endswith("_phase")}  # pyuvm supplies them
        yield name, sorted(each for each in members if not each.startswith("_"))
        for each in sorted(members):
            method = getattr(value, each, None)
            if (
                callable(method)
                and inspect.isroutine(method)
                and (each == "__init__" or not each.startswith("_"))
            ):
                yield f"{name}.{each}()", _parameters(method)


def _parameters(function: Callable[..., object]) -> list[str]:
    """Each by its name, and with its position if it can be passed by that."""
    found = []
    for position, each in enumerate(inspect.signature(function).parameters.values()):
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            found.append("*" if each.kind == each.VAR_POSITIONAL else "**")
            continue
        found += [each.name] * (each.kind != each.POSITIONAL_ONLY)
        found += [f"{position}:{each.name}"] * (each.kind != each.KEYWORD_ONLY)
        found += [NEEDS + each.name] * (each.default is each.empty)
    return found


def commands() -> Entries:
    for program, module in PROGRAMS.items():
        yield from _options(program, import_module(module)._parser())


def _options(command: str, parser: argparse.ArgumentParser) -> Entries:
    found = []
    for action in parser._actions:
        names = action.option_strings
        if isinstance(action, argparse._SubParsersAction):
            for name, subparser in action.choices.items():
                yield from _options(f"{command} {name}", subparser)
        elif names:
            found += [*names, *(f"{names[0]} {choice}" for choice in action.choices or ())]
            found += [NEEDS + names[0]] * action.required
    positionals = [each for each in parser._actions if not each.option_strings and each.required]
    yield command, found + [f"{NEEDS}argument {n + 1}" for n in range(len(positionals))]


def make_targets() -> Entries:
    """Each with the variables that reach its commands."""
    text = (CHECKOUT / "Makefile").read_text()
    internal = set(re.findall(r"(?m)^(\w+) +:?= ", text)) | {"MAKE"}
    variables = sorted(set(re.findall(r"[(,]([A-Z_]+)\)", text)) - internal)

    def recipe(target: str, *settings: str) -> str:
        # A line that calls make is run even in a dry run, so it must call something harmless.
        command = ["make", "--dry-run", "MAKE=true", target, *settings]
        environment = {"PATH": os.environ["PATH"]}
        return subprocess.check_output(command, cwd=CHECKOUT, env=environment, text=True)

    for target in re.findall(r"(?m)^([a-z-]+):.*## ", text):
        plain = recipe(target)
        yield f"make {target}", [v for v in variables if recipe(target, f"{v}=7") != plain]


def benches() -> Entries:
    command = [str(Path(sys.executable).with_name("quadring-dv")), "list"]
    tests: Surface = {}
    for line in subprocess.check_output(command, text=True).splitlines():
        bench, test, *_ = line.split()
        tests.setdefault(f"bench {bench}", []).append(test)
    yield from tests.items()


def registers() -> Entries:
    for name, register in (*REGISTERS.items(), *RING_REGISTERS.items()):
        fields = register.fields.placed() if register.fields else ()
        places = [f"{field.name}[{low + field.width - 1}:{low}]" for low, field in fields]
        yield f"register {name} at {register.address(1):#x}", [str(register.access), *places]


def ring() -> Entries:
    """The ports and parameters of the default ring, with their positions."""
    compilation = ast.Compilation()
    for name in ("quadring_pkg", "quadring_ring"):
        (file,) = CHECKOUT.glob(f"rtl/**/{name}.sv")
        compilation.addSyntaxTree(syntax.SyntaxTree.fromFile(str(file)))
    (top,) = compilation.getRoot().topInstances
    parameters = [each for each in top.body.parameters if not each.isLocalParam]
    yield "quadring_ring parameters", [f"{n}:{p.name}={p.value}" for n, p in enumerate(parameters)]
    ports = []
    for position, port in enumerate(top.body.portList):
        ports.append(f"{position}:{port.name} {port.direction.name} {port.type.bitWidth}")
        if port.direction == ast.ArgumentDirection.In and port.initializer is None:
            ports.append(NEEDS + port.name)
    yield "quadring_ring ports", ports


def benchmarks() -> Entries:
    """A stored result is a list of a row's arguments, in a file that is named after its group."""
    row = runpy.run_path(str(CHECKOUT / "ci/benchmarks/rows.py"))["Row"]
    yield "a benchmark's row", _parameters(row)
    command = [sys.executable, "-c", "import bench; print(*bench.GROUPS)"]
    yield (
        "make bench ONLY",
        subprocess.check_output(command, cwd=CHECKOUT / "ci", text=True).split(),
    )


_PARTS = python_names, commands, make_targets, benches, registers, ring, benchmarks
PARTS = {part.__name__: part for part in _PARTS}


def broken_promises(released: Surface, today: Surface) -> Iterator[str]:
    for name, before in released.items():
        if name not in today:
            yield f"{name} is gone"
            continue
        lost = [each for each in before if each not in today[name] and not each.startswith(NEEDS)]
        demands = [each for each in today[name] if each not in before and each.startswith(NEEDS)]
        yield from (f"{name} has lost {each}" for each in lost)
        yield from (f"{name} now {each}" for each in demands)


def main() -> None:
    """Prints JSON with an entry on each line."""
    parts = []
    for name, part in PARTS.items():
        lines = ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in part())
        parts.append(f'"{name}": {{\n{lines}\n}}')
    print("{" + ",\n".join(parts) + "}")


if __name__ == "__main__":
    main()
