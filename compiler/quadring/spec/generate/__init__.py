"""The files that are generated from the spec."""

from quadring.spec.generate.c_header import c_header
from quadring.spec.generate.markdown import reference_page
from quadring.spec.generate.systemverilog import package


def generated_files() -> dict[str, str]:
    """The text of each, by its path in the repository."""
    return {
        "rtl/common/quadring_pkg.sv": package(),
        "compiler/quadring/run/harness/quadring.h": c_header(),
        "docs/encodings.md": reference_page(),
    }
