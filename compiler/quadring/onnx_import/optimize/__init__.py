"""Passes that change which maps the float graph stores, where that saves cycles."""
