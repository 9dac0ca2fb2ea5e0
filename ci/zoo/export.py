"""Exports the timm models of the zoo and transformers benchmarks. `make zoo` runs this."""

import argparse
import sys
from pathlib import Path
from typing import Any
from unittest.mock import MagicMock

import torch

SHAPE = 1, 3, 224, 224
# Each is named after its architecture, and has these trained weights on the Hugging Face hub.
WEIGHTS = {
    "ghostnet_100": "in1k",
    "mobilenetv2_100": "ra_in1k",
    "mobilenetv3_small_100": "lamb_in1k",
    "mobilenetv4_conv_small": "e2400_r224_in1k",
    "efficientnet_b0": "ra_in1k",
    "efficientnet_lite0": "ra_in1k",
    "deit_tiny_patch16_224": "fb_in1k",
    "convnext_atto": "d2_in1k",
    "mobilevit_xxs": "cvnets_in1k",
    "resnet18": "a1_in1k",
    "resnet50": "a1_in1k",
}


def import_timm() -> Any:
    """Without torchvision, which exporting does not use, and which must match torch's build."""
    vision = MagicMock()
    vision.ops.misc.FrozenBatchNorm2d = torch.nn.BatchNorm2d
    vision.transforms.RandomCrop = object
    sys.modules["torchvision"] = vision
    sys.modules["torchvision.datasets"] = vision.datasets
    sys.modules["torchvision.ops.misc"] = vision.ops.misc
    sys.modules["torchvision.transforms"] = vision.transforms
    sys.modules["torchvision.transforms.functional"] = vision.transforms.functional
    import timm

    return timm


def untrained(timm: Any, name: str) -> Any:
    """Seeded weights, with BatchNorm statistics that keep the activations from vanishing."""
    torch.manual_seed(0)
    model = timm.create_model(name)
    blotches = torch.nn.functional.interpolate(torch.randn(8, 3, 14, 14), SHAPE[2:], mode="bicubic")
    torch.optim.swa_utils.update_bn([blotches], model)
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--models", default=",".join(WEIGHTS), help="names, with commas between")
    options = parser.parse_args()
    names = options.models.split(",")
    if unknown := [name for name in names if name not in WEIGHTS]:
        parser.error(f"there is no model {unknown[0]}; choose from {', '.join(WEIGHTS)}")
    timm = import_timm()
    options.folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        try:
            model = timm.create_model(f"{name}.{WEIGHTS[name]}", pretrained=True)
        except OSError as error:
            print(
                f"warning: {name} gets random weights, which change its cosine and none of its "
                f"cycles. Its own could not be fetched: {str(error).splitlines()[0]}",
                file=sys.stderr,
            )
            model = untrained(timm, name)
        path = options.folder / f"{name}.onnx"
        torch.onnx.export(model.eval(), (torch.zeros(SHAPE),), path, dynamo=False, opset_version=17)
        print(f"Wrote {path}")


if __name__ == "__main__":
    main()
