"""Holds a configuration to the parameters that the design has. Simulators let much more pass."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from pyslang import ast

from quadring.errors import QuadringError
from quadring_dv.results.jobs import Parameters
from quadring_dv.tb.bench import Value

_BASED = re.compile(r"(\d*)'s?([bodh])(\w+)", re.IGNORECASE)
_BASES = {"b": 2, "o": 8, "d": 10, "h": 16}


def parse_value(text: str) -> Value:
    """A number as Python or Verilog writes it, or else a string, with or without its quotes."""
    if based := _BASED.fullmatch(text):
        with suppress(ValueError):
            value = int(based[3], _BASES[based[2].lower()])
            return value % (1 << int(based[1])) if based[1] else value
    with suppress(ValueError):
        return int(text, 16 if text.startswith("0x") else 10)
    with suppress(ValueError, OverflowError):
        number = float(text)
        return int(number) if int(number) == number else number
    with suppress(ValueError):
        return str(json.loads(text)) if text.startswith('"') else text
    return text.strip('"')


def values_of(instance: Any, *, settable: bool = False) -> dict[str, Value]:
    """Its integer, real and string parameters, as elaborated."""
    values = {}
    for symbol in instance.body.parameters:
        if isinstance(symbol, ast.ParameterSymbol) and not (settable and symbol.isLocalParam):
            value = _value(symbol)
            if value is not None:
                values[symbol.name] = value
    return values


def fitted(module: str, instance: Any, parameters: Parameters) -> Parameters:
    """Each value in the kind that its parameter takes. `instance` has the defaults."""
    symbols = {
        symbol.name: symbol for symbol in instance.body.parameters if not symbol.isLocalParam
    }
    defaults, result = values_of(instance), []
    for name, value in parameters:
        if name not in symbols:
            known = ", ".join(symbols) or "none"
            raise QuadringError(f"{module} has no parameter {name} to set. It has: {known}.")
        default = defaults.get(name, value)
        if isinstance(value, str) and not isinstance(default, str):
            value = _number(module, name, value, symbols[name])
        if isinstance(default, float):
            value = float(value)
        result.append((name, value))
    return tuple(result)


def refuse_altered(
    module: str, wanted: Parameters, built: Mapping[str, Value], instance: Any
) -> None:
    """A value that is too wide, or a real given to an integer, would be cut without a word."""
    for name, value in wanted:
        actual = built.get(name, value)
        if isinstance(actual, int) and isinstance(value, int):
            width = instance.body.find(name).type.bitWidth
            fits = -(1 << width - 1) <= value < 1 << width and (actual - value) % (1 << width) == 0
        else:
            fits = actual == value or isinstance(actual, str) != isinstance(value, str)
        if not fits:
            raise QuadringError(f"{module}'s parameter {name} would be {actual!r}, not {value!r}.")


def _number(module: str, name: str, text: str, symbol: Any) -> Value:
    if text.removeprefix("-").isdecimal():
        return int(text)
    if symbol.type.isIntegral and symbol.type.bitWidth > 32:
        return text  # a vector that is wide enough to hold characters
    raise QuadringError(f"{module}'s parameter {name} takes a number, not the text {text!r}.")


def _value(symbol: Any) -> Value | None:
    constant, kind = symbol.value, symbol.type
    if constant.value is None:
        return None
    is_text = symbol.initializer is not None and symbol.initializer.isImplicitString
    if kind.isString or (kind.isIntegral and is_text):
        return str(constant.convertToStr().value)
    if kind.isFloating:
        return float(constant.convertToReal().value)
    return int(constant.value) if kind.isIntegral and not constant.hasUnknown() else None
