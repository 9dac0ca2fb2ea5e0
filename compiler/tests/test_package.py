"""What the wheel holds, and that it needs no checkout. `ci/check_package.py` installs it."""

import os
import re
import subprocess
import sys
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

from quadring.cli.main import COMMANDS, main

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(folder), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder / "site")
    return folder / "site"


@pytest.mark.parametrize(
    ("source", "packed"),
    [
        ("rtl", "quadring/rtl"),
        ("compiler/quadring", "quadring"),
        ("verif/quadring_dv", "quadring_dv"),
    ],
)
def test_every_source_and_data_file_is_in_it(site, source, packed):
    files = [p for p in (ROOT / source).rglob("*") if p.is_file() and "__pycache__" not in p.parts]
    assert len(files) > 50
    assert [p for p in files if not (site / packed / p.relative_to(ROOT / source)).is_file()] == []


def test_it_is_licensed_and_typed(site):
    (info,) = site.glob("*.dist-info")
    assert "License-Expression: Apache-2.0" in (info / "METADATA").read_text()
    assert (info / "licenses/LICENSE").read_bytes() == (ROOT / "LICENSE").read_bytes()
    assert {path.parent.name for path in site.glob("*/py.typed")} == {"quadring", "quadring_dv"}


def test_it_declares_every_library_that_it_imports(site):
    def normal(name):
        return name.lower().replace("_", "-")

    (info,) = site.glob("*.dist-info")
    declared = re.findall(r"^Requires-Dist: ([\w-]+)", (info / "METADATA").read_text(), re.M)
    brought_along = ["find-libpython", "protobuf"]  # by cocotb and by onnx
    code = "\n".join(path.read_text() for path in site.rglob("*.py"))
    imported = set(re.findall(r"^\s*(?:import|from(?= \S+ import)) (\w+)", code, re.M))
    providers = packages_distributions()
    libraries = imported - sys.stdlib_module_names - {"quadring", "quadring_dv"}
    needed = {normal(providers.get(name, [name])[0]) for name in libraries}
    assert needed - {*map(normal, declared), *brought_along} == set()


def test_it_finds_its_own_files_and_uses_the_users_cache(site, tmp_path):
    script = """
from quadring.demo.steps import shapes_detector
from quadring.toolchain import cache_root, paths, reports_root, rtl_sources
files = shapes_detector(), *rtl_sources("quadring_ring")
print(cache_root(), paths.pinned_tools_root(), reports_root(), *files, sep="\\n")
"""
    environment = {name: value for name, value in os.environ.items() if "QUADRING" not in name}
    environment |= {"PYTHONPATH": str(site), "XDG_CACHE_HOME": str(tmp_path)}
    said = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment)
    build, tools, reports, *files = map(Path, said.decode().splitlines())
    assert (build, tools) == (tmp_path / "quadring/build", tmp_path / "quadring/tools")
    assert reports == tmp_path / "build/reports"
    assert len(files) > 50 and all(path.is_file() and site in path.parents for path in files)


@pytest.mark.parametrize("command", [[], *([name] for name in COMMANDS)], ids=str)
def test_help_has_examples(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([*command, "--help"])
    assert " ".join(["examples:\n  quadring", *command]) in capsys.readouterr().out
