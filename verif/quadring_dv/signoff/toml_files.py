"""Reads the versioned TOML files that people write: plans, waivers and sign-off criteria."""

import tomllib
from collections.abc import Collection
from pathlib import Path
from typing import Any

from quadring.errors import QuadringError
from quadring.files import read_text


def read_toml(path: Path, version: int, keys: Collection[str]) -> dict[str, Any]:
    """The document without its version. A byte order mark and any line ending are accepted."""
    try:
        document = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise QuadringError(f"{path} is not valid TOML: {error}") from error
    if document.pop("version", None) != version:
        raise QuadringError(f"{path} must begin with `version = {version}`.")
    refuse_unknown_keys(document, keys, str(path))
    return document


def tables(document: dict[str, Any], heading: str, path: Path) -> list[dict[str, Any]]:
    entries = document.get(heading, [])
    if not (isinstance(entries, list) and all(isinstance(entry, dict) for entry in entries)):
        raise QuadringError(f"{path}: put each {heading} under its own [[{heading}]] heading.")
    return entries


def refuse_unknown_keys(table: dict[str, Any], keys: Collection[str], where: str) -> None:
    for key in table:
        if key not in keys:
            raise QuadringError(f"{where} has an unknown key `{key}`. It takes {', '.join(keys)}.")


def text(table: dict[str, Any], key: str, where: str) -> str:
    value = table.get(key)
    if not (isinstance(value, str) and value.strip()):
        raise QuadringError(f"{where} needs some text for `{key}`.")
    return value


def names(table: dict[str, Any], key: str, where: str) -> tuple[str, ...]:
    """An optional list of strings, with their spacing made regular."""
    values = table.get(key, [])
    if not (isinstance(values, list) and all(isinstance(v, str) and v.strip() for v in values)):
        raise QuadringError(f"{where} needs a list of names in quotes for `{key}`.")
    return tuple(" ".join(value.split()) for value in values)
