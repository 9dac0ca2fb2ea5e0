"""The dies take one tensor, so the host joins a model's inputs, its *members*, by channels."""

from itertools import accumulate

import numpy as np

Members = tuple[tuple[str, int], ...]  # each one's name and channels; empty for a lone input
_Shape = tuple[int, ...]


def spans(members: Members) -> list[slice]:
    stops = accumulate(channels for _, channels in members)
    return [slice(stop - count, stop) for stop, (_, count) in zip(stops, members, strict=True)]


def file_shapes(name: str, shape: _Shape, members: Members) -> dict[str, _Shape]:
    """The inputs that the ONNX file takes, where the compiler sees one of that name and shape."""
    return {each: (shape[0], count, *shape[2:]) for each, count in members} or {name: shape}


def file_feed(name: str, joined: np.ndarray, members: Members) -> dict[str, np.ndarray]:
    """As `file_shapes`, for their values."""
    pairs = zip(members, spans(members), strict=True)
    return {each: np.ascontiguousarray(joined[:, span]) for (each, _), span in pairs} or {
        name: joined
    }
