"""The groups of benchmarks, and the files that each one's results depend on."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from quadring_dv.results.report import git_revision

CHECKOUT = Path(__file__).resolve().parents[2]


def _own(*names: str) -> tuple[str, ...]:
    return tuple(f"ci/benchmarks/{name}" for name in names)


DESIGN = ("compiler/quadring", "rtl", "requirements.txt")
BENCHES = (*DESIGN, "verif/quadring_dv")
_MODELS = (*DESIGN, *_own("model_files.py", "streaming.py", "against_float.py"), "ci/zoo")
_SYNTHESIS = ("compiler/quadring/spec", "compiler/quadring/toolchain", "ci/synthesis")

SOURCES: dict[str, tuple[str, ...]] = {
    "flagship": _MODELS,
    "models": _MODELS,
    "calibration": (*_MODELS, "vectors/shapes_detector.onnx"),
    "latency": _MODELS,
    "external_memory": _MODELS,
    "zoo": _MODELS,
    "transformers": _MODELS,
    "compile_scaling": DESIGN,
    "ring_speed": BENCHES,
    "regression_speed": BENCHES,
    "faults": BENCHES,
    "programs": BENCHES,
    "seeded_faults": (*BENCHES, *_own("faulty_die", "fault_draw.py")),
    "clock": ("rtl", "requirements.txt", *_SYNTHESIS),
    "seeds": BENCHES,
    "mutation": BENCHES,
}
GROUPS = (*SOURCES, "checks")
USUAL = GROUPS[: GROUPS.index("seeds")]  # the rest repeat the sign-off, and run only on request
BY_MODEL = ("models", "latency", "external_memory", "zoo", "transformers")


def fingerprint(sources: Iterable[str]) -> str:
    digest = hashlib.sha256()
    for source in (CHECKOUT / name for name in sources):
        for path in sorted(source.rglob("*")) if source.is_dir() else [source]:
            if path.is_file() and path.suffix != ".pyc":
                digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()


def version_of(group: str) -> str:
    """Changes with anything that the group measures. For `checks` that is every file."""
    if group == "checks":
        return git_revision(CHECKOUT) or "unknown"
    return fingerprint((*SOURCES[group], *_own(f"{group}.py", "rows.py")))
