"""Cheaper ways to compute an integer layer. Each leaves every tensor of the graph as it was."""

from quadring.lower.rewrites.choice import rewrite_layers

__all__ = ["rewrite_layers"]
