"""One folder per bench, named after its module, with a `bench.py` in it."""
