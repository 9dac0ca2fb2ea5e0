"""Measures a compiled detector on labelled images."""

from quadring.evaluate.driver import Accuracy, evaluate_bundle

__all__ = ["Accuracy", "evaluate_bundle"]
