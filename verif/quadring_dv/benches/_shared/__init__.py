"""Models, stimulus and tests that several benches use."""
