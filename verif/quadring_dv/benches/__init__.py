"""One folder per bench, named after its module and grouped as `rtl/` is."""
