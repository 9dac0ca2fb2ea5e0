"""A frame's tasks as text, for reading what a pass has done."""

from quadring.lower import Operation
from quadring.schedule.sync import Sync
from quadring.schedule.tasks import FrameTasks, Task


def _waits(task: Task, sync: Sync | None) -> list[str]:
    names = [f"#{dependency.task.position}" for dependency in task.dependencies]
    if sync:
        names = [f"c{wait['counter']}:{wait['step']}" for wait in sync.waits[task]]
    backs = (dependency.frames_back for dependency in task.dependencies)
    return [
        f"{name}@frame-{back}" if back else name for name, back in zip(names, backs, strict=True)
    ]


def describe(frame: FrameTasks, sync: Sync | None = None) -> str:
    lines = []
    for task in frame.tasks:
        words = [f"#{task.position}", f"die {task.die}", task.queue.name.lower()]
        if subject := task.operation or task.stored:
            words.append(f"{subject.name} rows {task.rows.start}:{task.rows.stop}")
            stored = subject.output if isinstance(subject, Operation) else subject
            groups = task.operation.groups_written if task.operation else task.groups
            if len(groups) < stored.groups:
                words.append(f"groups {groups.start}:{groups.stop}")
        if task.destinations:
            words += ["to", ",".join(map(str, task.destinations))]
        if waits := _waits(task, sync):
            words += ["after", *waits]
        for signals in (sync.signals, sync.remote_signals) if sync else ():
            if signal := signals.get(task):
                words.append(f"raises c{signal['counter']}:{signal['step']}")
        lines.append(" ".join(words))
    return "\n".join(lines) + "\n"
