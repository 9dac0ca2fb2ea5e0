"""Narrows a regression to the benches that recent changes can affect."""

from quadring_dv.runner.impact import affected_benches
from quadring_dv.runner.plan import matching
from quadring_dv.runner.suites import Selection
from quadring_dv.sim.discovery import find_benches
from quadring_dv.sim.omissions import refuse_misnamed_benches


def choose_affected(selection: Selection, revision: str) -> list[str]:
    """Returns their names, and prints why each was chosen."""
    refuse_misnamed_benches(selection.roots)
    folders = find_benches(selection.roots)
    selected = [folders[name] for name in matching("bench", folders, selection.duts)]
    reasons = affected_benches(selected, selection, revision)
    if not reasons:
        print(f"No bench is affected by the changes since {revision}, so nothing was run.")
        return []
    print(f"The changes since {revision} can affect {len(reasons)} of {len(selected)} benches:")
    width = max(map(len, reasons))
    for name, reason in reasons.items():
        print(f"  {name:{width}}  {reason}", flush=True)
    return list(reasons)
