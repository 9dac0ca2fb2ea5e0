"""Writes the reports of a regression, for people and for other programs."""
