"""Simulator internals: loading a bench, elaborating and building its design, running a test."""
