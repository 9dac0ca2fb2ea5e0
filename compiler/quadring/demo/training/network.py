"""A small detector with YOLO26's block types: C3k2, SPPF, attention and an end-to-end tail."""

import torch
from torch import Tensor, nn
from torch.nn import functional

HEIGHT, WIDTH = 96, 128
STRIDES = (8, 16)
KEPT = 20


def unit(
    inputs: int, outputs: int, kernel: int = 1, stride: int = 1, groups: int = 1, silu: bool = True
) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), *([nn.SiLU()] if silu else []))


class Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


def bottleneck(width: int) -> Residual:
    return Residual(unit(width, width, 3), unit(width, width, 3))


class C3k(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.long = nn.Sequential(unit(width, width // 2), bottleneck(width // 2))
        self.short, self.join = unit(width, width // 2), unit(width, width)

    def forward(self, x: Tensor) -> Tensor:
        return self.join(torch.cat([self.long(x), self.short(x)], 1))


class C3k2(nn.Module):
    def __init__(self, inputs: int, width: int, nested: bool = False) -> None:
        super().__init__()
        self.fork, self.join = unit(inputs, width), unit(3 * width // 2, width)
        self.inner = (C3k if nested else bottleneck)(width // 2)
        self.half_width = width // 2

    def forward(self, x: Tensor) -> Tensor:
        kept, branch = self.fork(x).split(self.half_width, 1)
        return self.join(torch.cat([kept, branch, self.inner(branch)], 1))


class Sppf(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.narrow, self.join = unit(width, width // 4, silu=False), unit(width, width)

    def forward(self, x: Tensor) -> Tensor:
        pooled = [self.narrow(x)]
        for _ in range(3):
            pooled.append(functional.max_pool2d(pooled[-1], 5, 1, 2))
        return x + self.join(torch.cat(pooled, 1))


class Attention(nn.Module):
    HEADS, WIDTHS = 2, (16, 16, 32)  # of a head's queries, keys and values

    def __init__(self, width: int) -> None:
        super().__init__()
        values = self.HEADS * self.WIDTHS[2]
        self.qkv = unit(width, self.HEADS * sum(self.WIDTHS), silu=False)
        self.position = unit(values, values, 3, groups=values, silu=False)
        self.project = unit(values, width, silu=False)

    def forward(self, x: Tensor) -> Tensor:
        batch, _, height, width = x.shape
        by_head = self.qkv(x).reshape(batch, self.HEADS, sum(self.WIDTHS), height * width)
        query, key, value = by_head.split(self.WIDTHS, 2)
        weights = (query.transpose(2, 3) @ key * self.WIDTHS[0] ** -0.5).softmax(3)
        mixed = (value @ weights.transpose(2, 3)).reshape(batch, -1, height, width)
        return self.project(mixed + self.position(value.reshape(batch, -1, height, width)))


class Head(nn.Module):
    """`dense` is a second classifier, which may fire on many cells and only speeds up training."""

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.boxes = nn.Sequential(unit(width, 32), nn.Conv2d(32, 4, 1))
        self.hidden = nn.Sequential(unit(width, width, 3, groups=width), unit(width, 32))
        self.single, self.dense = nn.Conv2d(32, classes, 3, padding=1), nn.Conv2d(32, classes, 1)
        for layer, bias in ((self.boxes[1], 1.2), (self.single, -5.0), (self.dense, -4.0)):
            nn.init.constant_(layer.bias, bias)

    def forward(self, x: Tensor) -> list[Tensor]:
        hidden = self.hidden(x)
        return [
            each.flatten(2) for each in (self.boxes(x), self.single(hidden), self.dense(hidden))
        ]


class Detector(nn.Module):
    """Gives each anchor's box in pixels, and its logits from both classifiers."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.fine = nn.Sequential(
            unit(3, 16, 3, 2), unit(16, 32, 3, 2), unit(32, 32, 3, 2), C3k2(32, 32)
        )
        self.deep = nn.Sequential(
            unit(32, 64, 3, 2),
            C3k2(64, 64, nested=True),
            Sppf(64),
            Residual(Attention(64)),
            Residual(unit(64, 64), unit(64, 64, silu=False)),
        )
        self.up, self.down, self.merge = C3k2(96, 32), unit(32, 32, 3, 2), C3k2(96, 64)
        self.heads = nn.ModuleList([Head(32, classes), Head(64, classes)])
        cells = [
            torch.cartesian_prod(torch.arange(HEIGHT // stride), torch.arange(WIDTH // stride))
            for stride in STRIDES
        ]
        self.centres = torch.cat(cells).flip(1).T[None] + 0.5  # in cells: across, then down
        sizes = torch.tensor([len(each) for each in cells])
        self.strides = torch.tensor(STRIDES).repeat_interleave(sizes).float()[None]

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        fine = self.fine(pictures)
        deep = self.deep(fine)
        fine = self.up(torch.cat([functional.interpolate(deep, scale_factor=2.0), fine], 1))
        deep = self.merge(torch.cat([self.down(fine), deep], 1))
        levels = [head(x) for head, x in zip(self.heads, (fine, deep), strict=True)]
        distances, single, dense = (torch.cat(each, 2) for each in zip(*levels, strict=True))
        before, after = distances.split(2, 1)
        boxes = torch.cat([self.centres - before, self.centres + after], 1) * self.strides
        return boxes, single, dense


class EndToEnd(nn.Module):
    """Gives `[1, KEPT, 6]`: the best anchors, then the best classes among them."""

    def __init__(self, detector: Detector, classes: int) -> None:
        super().__init__()
        self.detector, self.classes = detector, classes

    def forward(self, picture: Tensor) -> Tensor:
        boxes, logits, _ = self.detector(picture)
        table = torch.cat([boxes, logits.sigmoid()], 1).transpose(1, 2)
        boxes, scores = table.split([4, self.classes], 2)
        anchors = scores.amax(2).topk(KEPT).indices[..., None]
        candidates = scores.gather(1, anchors.repeat(1, 1, self.classes))
        top, pairs = candidates.flatten(1).topk(KEPT)
        chosen = anchors.gather(1, (pairs // self.classes)[..., None])
        labels = (pairs % self.classes)[..., None].float()
        return torch.cat([boxes.gather(1, chosen.repeat(1, 1, 4)), top[..., None], labels], 2)
