"""The examples in the docstrings of the exported names, which the API reference shows."""

import inspect
import sys
from importlib import import_module
from textwrap import dedent

PACKAGES = ("quadring", "quadring.kernels", "quadring.timing", "quadring_dv")


def exported(package: str) -> dict[str, object]:
    """The package's classes and functions, and the public methods of those classes."""
    module = import_module(package)
    found = {name: getattr(module, name) for name in module.__all__}
    found = {name: v for name, v in found.items() if inspect.isclass(v) or inspect.isfunction(v)}
    for owner, value in list(found.items()):
        if inspect.isclass(value):
            for name, method in inspect.getmembers(value, inspect.isroutine):
                if name in vars(value) and not name.startswith("_"):
                    found[f"{owner}.{name}"] = method
    return found


def examples_of(package: str) -> dict[str, str]:
    """By the name that each belongs to."""
    docstrings = {name: value.__doc__ or "" for name, value in exported(package).items()}
    return {
        name: dedent(text.partition("```python\n")[2].partition("```")[0])
        for name, text in docstrings.items()
        if "```python" in text
    }


def run_examples(package: str) -> None:
    """Each starts with the package and its exported names imported, and nothing else."""
    for name, code in examples_of(package).items():
        preamble = f"import {package}; from {package} import *; "
        names: dict[str, object] = {"__name__": "example"}
        exec(preamble, names)
        exec(compile(code, f"<the example of {package}.{name}>", "exec"), names)


if __name__ == "__main__":
    run_examples(sys.argv[1])
