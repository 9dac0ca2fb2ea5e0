"""Folders that differ between a checkout and an installed wheel."""

from pathlib import Path

from quadring.toolchain.settings import settings

_PACKAGE = Path(__file__).resolve().parents[1]

LARGE_MODEL_RULES = Path(__file__).with_name("large_model.mk")


def checkout_root() -> Path | None:
    """The repository that this package runs from, or None for an installed wheel."""
    root = _PACKAGE.parents[1]
    return root if (root / "pyproject.toml").is_file() and (root / "rtl").is_dir() else None


def rtl_root() -> Path:
    """The SystemVerilog tree. `QUADRING_RTL` names another, such as a copy with a planted bug."""
    if override := settings().get("QUADRING_RTL"):
        return Path(override).resolve()
    return (checkout_root() or _PACKAGE) / "rtl"


def cache_root() -> Path:
    """Where builds and runs go. `QUADRING_BUILD` overrides it."""
    if override := settings().get("QUADRING_BUILD"):
        return Path(override).resolve()
    root = checkout_root()
    return root / "build" if root else _user_cache() / "build"


def reports_root() -> Path:
    """An installed package leaves its reports below the current folder, not in its cache."""
    in_cache = not settings().get("QUADRING_BUILD") and checkout_root() is None
    return (Path.cwd() / "build" if in_cache else cache_root()) / "reports"


def pinned_tools_root() -> Path:
    root = checkout_root()
    return root / ".tools" if root else _user_cache() / "tools"


def _user_cache() -> Path:
    return Path(settings().get("XDG_CACHE_HOME") or Path.home() / ".cache") / "quadring"
