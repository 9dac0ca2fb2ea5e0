"""Decides which jobs a selection means, and runs them on this machine or on a farm."""
