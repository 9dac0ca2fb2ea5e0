"""Measures a compiled detector on labelled images."""

from quadring.evaluate.accuracy import Accuracy, evaluate_bundle

__all__ = ["Accuracy", "evaluate_bundle"]
