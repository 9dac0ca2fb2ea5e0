"""Which files a design is built from, and which of them are the bench's and not the design's."""

from pathlib import Path

from quadring.errors import QuadringError
from quadring.toolchain import rtl_root
from quadring.toolchain.selection import Library, Selected, select_files
from quadring_dv.results.jobs import BUILT_IN_BENCHES, Design
from quadring_dv.tb.naming import CHECKERS_FOLDER

MODELS_FOLDER = BUILT_IN_BENCHES.parent / "models"
_PREDEFINED = {
    "verilator": ("VERILATOR=1", "verilator=1", "SYSTEMVERILOG=1"),
    "icarus": ("__ICARUS__=1",),
}
_USUAL_RTL_FOLDERS = ("rtl", "src", "hdl")


def select_sources(design: Design) -> Selected:
    """Quadring's own RTL comes last, and only for a bench that lists no `sources`."""
    inputs = design.inputs
    defines = (*_PREDEFINED[design.simulator], *inputs.defines)
    places = [[design.folder, *inputs.search], [CHECKERS_FOLDER]]
    places += [] if inputs.sources else [[rtl_root()]]
    libraries = [Library(group, inputs.includes, defines) for group in places]
    selected = select_files(design.top, libraries, inputs.sources, inputs.includes, defines)
    if all(declaration.name != design.top for declaration in selected.declarations):
        searched = ", ".join(map(str, places[0]))
        raise QuadringError(
            f"No file declares the module {design.top}, in `sources` or under {searched}. "
            "Check the bench's `top`, `sources` and `search`."
        )
    if not design.is_built_in:
        _refuse_shadowing(design, selected)
    return selected


def borrowed_modules(design: Design, selected: Selected) -> list[str]:
    """The modules that a user's bench takes from Quadring's own RTL without naming it."""
    named = (design.folder, *design.inputs.search, *design.inputs.sources)
    return [
        declaration.name
        for declaration in selected.declarations
        if not design.is_built_in
        and declaration.file.is_relative_to(rtl_root())
        and not any(declaration.file.is_relative_to(place) for place in named)
    ]


def bench_files(design: Design, selected: Selected) -> set[Path]:
    """The SystemVerilog that is part of the bench, and so gets no coverage and no mutants."""
    homes = {declaration.name: declaration.file for declaration in selected.declarations}
    helpers = {f for f in selected.files if f.is_relative_to(MODELS_FOLDER)}
    helpers |= {file for file in selected.files if file.parent == CHECKERS_FOLDER}
    local = {file for file in selected.files if file.parent == design.folder}
    tested = homes.get(design.bench)
    wrapper = {homes[design.top]} - {tested} if tested else set()
    if tested in local or local | helpers == {*selected.files}:
        return helpers | wrapper
    return helpers | wrapper | local


def _refuse_shadowing(design: Design, selected: Selected) -> None:
    """A user's module may share its name with one of ours, which must not be tested for it."""
    borrowed = borrowed_modules(design, selected)
    if not borrowed:
        return
    is_all_ours = len(borrowed) == len(selected.declarations)
    if is_all_ours and (users := [p for p in design.inputs.search if p.parent != MODELS_FOLDER]):
        raise QuadringError(
            f"No file under {', '.join(map(str, users))} declares {design.top}, so the bench would "
            "test Quadring's own module of that name. Check `search`."
        )
    around = (design.folder.parent, design.folder.parent.parent)
    nearby = Library(parent / name for parent in around for name in _USUAL_RTL_FOLDERS)
    for ours in (each for each in selected.declarations if each.name in borrowed):
        for theirs in nearby.declarations(ours.name):
            is_ours_too = theirs.file.is_relative_to(BUILT_IN_BENCHES.parents[2] / "rtl")
            if not is_ours_too and theirs.file.read_bytes() != ours.file.read_bytes():
                raise QuadringError(
                    f"{ours.name} would be Quadring's own {ours.file}, although {theirs.file} "
                    "declares it too. Name the right folder in the bench's `search`."
                )
