"""Numbers the tensor views that one die's UOPs and arriving packets name."""

from quadring.lower import GroupView, Stored
from quadring.schedule.memory import MemoryMap
from quadring.schedule.tasks import FrameTasks
from quadring.spec.machine import LANES
from quadring.spec.memory import DESCRIPTOR, DESCRIPTOR_ENTRY


def sent_tensors(frame: FrameTasks) -> list[Stored]:
    """The tensors that cross the link. Each has its place here as its descriptor on every die."""
    return list(dict.fromkeys(r.stored for r in frame.rings.values() if r.owner != r.die))


class DescriptorTable:
    def __init__(self, frame: FrameTasks, die: int) -> None:
        self._frame, self._die = frame, die
        self.views: list[GroupView | None] = [
            GroupView.whole(stored) if (stored, die) in frame.rings else None
            for stored in sent_tensors(frame)
        ]
        self._firsts: dict[tuple[GroupView | None, ...], int] = {
            (view,): index for index, view in enumerate(self.views)
        }

    def index(self, *views: GroupView) -> int:
        """The first of consecutive entries that hold these views."""
        if views not in self._firsts:
            self._firsts[views] = len(self.views)
            for view in views:
                self._firsts.setdefault((view,), len(self.views))
                self.views.append(view)
        return self._firsts[views]

    def encode(self, memory: MemoryMap) -> list[int]:
        return [self._encode(view, memory) if view else 0 for view in self.views]

    def _encode(self, view: GroupView, memory: MemoryMap) -> int:
        stored = view.stored
        ring = self._frame.rings[stored, self._die]
        descriptor = DESCRIPTOR.pack(
            valid=1,
            base=memory.rings[ring] + view.first_group * ring.rows * stored.row_words,
            ring_rows=ring.rows,
            frame_step=stored.height % ring.rows,
            shape={
                "height": stored.height,
                "row_words": stored.row_words,
                "groups": view.groups,
                "wide": stored.wide,
                "upsample": view.upsample,
                "zero_point": int(stored.tensor.zero_point[view.first_group * LANES]),
                "owner": ring.owner,
            },
        )
        return DESCRIPTOR_ENTRY.pack(descriptor=descriptor, ring=list(memory.rings).index(ring))
