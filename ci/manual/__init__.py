"""Finds the manual's examples and runs them. docs/contributing.md says how to mark one."""
