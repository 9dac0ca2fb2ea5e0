"""Generated networks, for tests and for trying Quadring without a model of one's own."""

from quadring.examples.builder import Builder, Network, Value
from quadring.examples.example_network import example_network, write_example_network
from quadring.examples.kernel_blocks import ExportStyle
from quadring.examples.random_networks import random_network
from quadring.examples.streamed_network import streamed_network
from quadring.examples.yolo_like import yolo_like_network

__all__ = [
    "Builder",
    "ExportStyle",
    "Network",
    "Value",
    "example_network",
    "random_network",
    "streamed_network",
    "write_example_network",
    "yolo_like_network",
]
