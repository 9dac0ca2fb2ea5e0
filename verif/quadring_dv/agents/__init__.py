"""Agents that drive and watch the interfaces of the design."""
