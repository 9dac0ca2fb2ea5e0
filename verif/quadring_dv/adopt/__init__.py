"""Writes a bench for tests that a team already has."""
