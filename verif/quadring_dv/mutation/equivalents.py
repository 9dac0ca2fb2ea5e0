"""Waivers for mutants that change nothing that any bench could see."""

from dataclasses import dataclass
from pathlib import Path

from quadring_dv.mutation.mutants import Mutant, squeeze
from quadring_dv.signoff.toml_files import refuse_unknown_keys, tables, text
from quadring_dv.signoff.waivers import WAIVER_FILE, read_waiver_file


@dataclass(frozen=True)
class Equivalent:
    module: str
    source: str
    becomes: str
    reason: str

    def fits(self, mutant: Mutant) -> bool:
        original, source = squeeze(mutant.source.text), squeeze(self.source)
        edited = original.replace(source, squeeze(self.becomes))
        return original.count(source) == 1 and edited == squeeze(mutant.text)


def load_equivalents(folder: Path) -> list[Equivalent]:
    path = folder / WAIVER_FILE
    if not path.exists():
        return []
    keys = ("module", "source", "becomes", "reason")
    equivalents = []
    for number, entry in enumerate(tables(read_waiver_file(path), "mutant", path), 1):
        where = f"{path}: mutant {number}"
        refuse_unknown_keys(entry, keys, where)
        entry = {"module": folder.name, **entry}
        becomes = entry.get("becomes")
        for edit in becomes if becomes and isinstance(becomes, list) else [becomes]:
            fields = entry | {"becomes": edit}
            equivalents.append(Equivalent(*(text(fields, key, where) for key in keys)))
    return equivalents
