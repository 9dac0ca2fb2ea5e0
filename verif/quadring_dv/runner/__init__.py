"""The regression runner: it finds benches, builds them and runs their tests."""
