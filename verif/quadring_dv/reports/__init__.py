"""Merges coverage, applies waivers and writes the reports of a regression."""
