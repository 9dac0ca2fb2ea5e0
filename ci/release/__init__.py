"""Writes the files of `released/`, when the release is the Quadring that Python finds."""
