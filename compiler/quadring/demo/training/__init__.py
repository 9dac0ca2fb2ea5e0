"""Trains the demo's detector. Only this package needs PyTorch, the `train` extra."""
