"""Runs bundles, on the machine model or on the RTL."""
