"""Trains the demo's detector on generated shapes, and writes it as ONNX."""

import argparse
import io
from pathlib import Path

import numpy as np
import onnx
import torch
from PIL import Image
from torch import Tensor

from quadring.demo.shapes import CLASSES, MOST_SHAPES, Split, scene
from quadring.demo.training.loss import detection_loss
from quadring.demo.training.network import HEIGHT, WIDTH, Detector, EndToEnd

_PICTURES = 6000
_BATCH = 16
_STEPS = 5000
_FEWEST_STEPS = 20  # a tenth of them warm up, and that takes two
_PEAK_RATE = 6e-3


def _training_set(count: int) -> tuple[Tensor, Tensor]:
    pictures = np.zeros((count, HEIGHT, WIDTH, 3), np.uint8)
    objects = np.full((count, MOST_SHAPES, 5), -1, np.float32)
    for index in range(count):
        picture, rows = scene(Split.TRAINING, index, 3 * HEIGHT, oversampling=1)
        # The host filters a picture that it reduces, and the camera bridge does not.
        resampling = Image.Resampling.BILINEAR if index % 2 else Image.Resampling.NEAREST
        pictures[index] = np.asarray(picture.resize((WIDTH, HEIGHT), resampling))
        objects[index, : len(rows)] = rows * (WIDTH, HEIGHT, WIDTH, HEIGHT, 1)
    return torch.from_numpy(pictures), torch.from_numpy(objects)


def _varied(pictures: Tensor, objects: Tensor) -> tuple[Tensor, Tensor]:
    """Mirrored at random, with the colours swapped about."""
    for axis, low, size in ((2, 0, WIDTH), (1, 1, HEIGHT)):
        if torch.rand(()) < 0.5:
            pictures = pictures.flip(axis)
            objects[..., [low, low + 2]] = size - objects[..., [low + 2, low]]
    return pictures[..., torch.randperm(3)].permute(0, 3, 1, 2) / 255, objects


def train(steps: int) -> Detector:
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    pictures, objects = _training_set(min(_PICTURES, steps * _BATCH))
    detector = Detector(len(CLASSES)).to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(detector.parameters(), weight_decay=0.03, fused=True)
    rates = torch.optim.lr_scheduler.OneCycleLR(optimiser, _PEAK_RATE, steps, pct_start=0.1)
    for step in range(steps):
        chosen = torch.randint(len(pictures), (_BATCH,))
        loss = detection_loss(detector, *_varied(pictures[chosen], objects[chosen]))
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(detector.parameters(), 10)
        optimiser.step()
        rates.step()
        if step % 100 == 0:
            print(f"step {step} of {steps}: loss {loss.item():.3f}", flush=True)
    return detector


def export(detector: Detector) -> onnx.ModelProto:
    file = io.BytesIO()
    torch.onnx.export(
        EndToEnd(detector, len(CLASSES)).eval(),
        (torch.zeros(1, 3, HEIGHT, WIDTH),),
        file,
        input_names=["picture"],
        output_names=["detections"],
        opset_version=17,
        dynamo=False,  # the newer exporter stores source paths in the file
    )
    model = onnx.load_model_from_string(file.getvalue())
    model.model_version = 1
    onnx.helper.set_model_props(model, {"names": repr(dict(enumerate(CLASSES)))})
    return model


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m quadring.demo.training", description=__doc__)
    parser.add_argument("model", type=Path, metavar="MODEL.onnx", help="the file to write")
    parser.add_argument("--steps", type=int, default=_STEPS, metavar="N")
    options = parser.parse_args()
    if options.steps < _FEWEST_STEPS:
        parser.error(f"give --steps {_FEWEST_STEPS} or more")
    torch.set_num_threads(1)
    onnx.save(export(train(options.steps)), options.model)


if __name__ == "__main__":
    main()
