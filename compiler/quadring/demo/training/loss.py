"""Teaches a few anchors each object's box, and just one its class, so that no NMS is needed."""

import torch
from torch import Tensor
from torch.nn import functional

from quadring.demo.training.network import Detector

_REACH = 1.1  # in cells, from an object's centre
_LARGEST_FINE = 24  # pixels: a larger object belongs to the coarse level


def _overlap(first: Tensor, second: Tensor) -> Tensor:
    """Intersection over union, of boxes along the last axis."""
    low = torch.maximum(first[..., :2], second[..., :2])
    high = torch.minimum(first[..., 2:], second[..., 2:])
    common = (high - low).clamp(min=0).prod(-1)
    areas = [(each[..., 2:] - each[..., :2]).clamp(min=0).prod(-1) for each in (first, second)]
    return common / (areas[0] + areas[1] - common + 1e-6)


def detection_loss(detector: Detector, pictures: Tensor, objects: Tensor) -> Tensor:
    """`objects` is `[picture, object, 5]`: a box in pixels, and a class, which is -1 for none."""
    boxes, single, dense = (each.transpose(1, 2) for each in detector(pictures))
    truth, labels = objects[..., :4], objects[..., 4].long()
    strides = detector.strides[0]
    centres = (truth[..., :2] + truth[..., 2:]) / 2
    offsets = centres[:, :, None] / strides[:, None] - detector.centres[0].T
    is_fine = (truth[..., 2:] - truth[..., :2]).mean(-1, keepdim=True) < _LARGEST_FINE
    is_near = (offsets.norm(dim=-1) < _REACH) & (is_fine == (strides == strides.min()))
    is_near &= labels[..., None] >= 0

    picture, item, anchor = is_near.nonzero(as_tuple=True)
    found, wanted, label = boxes[picture, anchor], truth[picture, item], labels[picture, item]
    overlap = _overlap(found, wanted)
    misplacement = (found - wanted).abs().mean(-1) / strides[anchor]

    merit = torch.zeros(is_near.shape)
    merit[picture, item, anchor] = (
        single[picture, anchor, label].sigmoid() * (overlap + 0.01) ** 3
    ).detach()
    many, one = torch.zeros_like(dense), torch.zeros_like(single)
    many[picture, anchor, label] = 1
    picture, item = is_near.any(-1).nonzero(as_tuple=True)
    one[picture, merit.argmax(-1)[picture, item], labels[picture, item]] = 1

    def surprise(logits: Tensor, targets: Tensor) -> Tensor:
        total = functional.binary_cross_entropy_with_logits(logits, targets, reduction="sum")
        return total / targets.sum()

    return 3 * (1 - overlap + misplacement).mean() + surprise(single, one) + surprise(dense, many)
