"""Writes the `bench.py` that does what a team's flows do."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from quadring_dv.adopt.flow import Flow
from quadring_dv.results.coverage import file_digest
from quadring_dv.tb.bench import SIMULATORS, Bench

_WIDTH = 100


class _Call:
    def __init__(self, function: str, /, **arguments: Any) -> None:
        self.function = function
        self.arguments = {name: value for name, value in arguments.items() if value is not None}


def bench_text(flows: Mapping[str, Flow], folder: Path) -> str:
    """`flows` are by simulator, and `folder` is where the bench will be."""
    first = next(iter(flows.values()))

    def relative(path: str | Path) -> str:
        return os.path.relpath((first.root / path).resolve(), first.root)

    sources = {name: [*dict.fromkeys(map(relative, f.sources))] for name, f in flows.items()}
    includes = {name: [*dict.fromkeys(map(relative, f.includes))] for name, f in flows.items()}
    defines = {n: v for n, v in first.defines.items() if _all_have(flows, "defines", n, v)}
    plusargs = [p for p in first.plusargs if all(p in flow.plusargs for flow in flows.values())]
    flags, run_flags = {}, {}
    # What the simulators do not share becomes flags of their own.
    for name, flow in flows.items():
        own_defines = (item for item in flow.defines.items() if item[0] not in defines)
        flags[name] = [
            *([] if _shared(sources) else sources[name]),
            *([] if _shared(includes) else (f"-I{folder}" for folder in includes[name])),
            *(f"-D{n}" if value is None else f"-D{n}={value}" for n, value in own_defines),
            *(relative(word) if _is_a_path(word) else word for word in flow.flags),
        ]
        run_flags[name] = [*flow.run_flags, *(p for p in flow.plusargs if p not in plusargs)]
    data = {name: relative(path) for name, path in first.data.items()}
    tests = _Call(
        "CocotbTests",
        modules=first.modules,
        path=[*dict.fromkeys(map(relative, first.path))],
        only=first.only or None,
        environment={
            n: v for n, v in first.environment.items() if _all_have(flows, "environment", n, v)
        }
        or None,
    )
    settings = {
        "top": first.top,
        "root": os.path.relpath(first.root, folder),
        "sources": _shared(sources),
        "includes": _shared(includes),
        "defines": defines,
        "plusargs": plusargs,
        "flags": {name: words for name, words in flags.items() if words},
        "run_flags": {name: words for name, words in run_flags.items() if words},
        "data": [*data] if [*data] == [*data.values()] else data,
        "timescale": first.timescale != Bench.timescale and first.timescale,
        "configs": _configs(flows),
        "tests": first.modules and tests,
        "adopted_from": {relative(file): file_digest(file) for file in first.origin},
    }
    bench = _Call("Bench", **{name: value for name, value in settings.items() if value})
    names = ["Bench", *(["CocotbTests"] if first.modules else [])]
    names += ["Config"] if settings["configs"] else []
    return (
        '"""Written by `quadring-dv adopt`. Edit it freely: paths start from `root`."""\n\n'
        f"from quadring_dv import {', '.join(names)}\n\n"
        f"BENCH = {_text(bench, 0, len('BENCH = '))}\n"
    )


def _shared(lists: Mapping[str, list[str]]) -> list[str]:
    first, *others = lists.values()
    return first if all(other == first for other in others) else []


def _all_have(flows: Mapping[str, Flow], field: str, name: str, value: object) -> bool:
    return all((name, value) in getattr(flow, field).items() for flow in flows.values())


def _is_a_path(word: str) -> bool:
    return word.startswith("/") and Path(word).exists()


def _configs(flows: Mapping[str, Flow]) -> list[_Call]:
    sets = {name: dict(sorted(flow.parameters.items())) for name, flow in flows.items()}
    first, *others = sets.values()
    if len(flows) == len(SIMULATORS) and all(other == first for other in others):
        return [_Call("Config", **first)] if first else []
    return [_Call("Config", only=name, **values) for name, values in sets.items()]


def _text(value: Any, indent: int, taken: int = 0) -> str:
    """On one line if it fits after `taken` columns, and otherwise one item to a line."""
    if isinstance(value, _Call):
        ends = f"{value.function}(", ")"
        items = [(f"{name}=", item) for name, item in value.arguments.items()]
    elif isinstance(value, dict):
        ends, items = ("{", "}"), [(f"{_text(key, 0)}: ", item) for key, item in value.items()]
    elif isinstance(value, list):
        ends, items = ("[", "]"), [("", item) for item in value]
    else:
        return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else repr(value)
    texts = [label + _text(item, indent + 4, len(label)) for label, item in items]
    line = ends[0] + ", ".join(texts) + ends[1]
    if "\n" not in line and indent + taken + len(line) < _WIDTH:
        return line
    inside = "".join(f"{' ' * (indent + 4)}{text},\n" for text in texts)
    return f"{ends[0]}\n{inside}{' ' * indent}{ends[1]}"
