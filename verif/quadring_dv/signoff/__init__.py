"""What a run must show beyond passing tests: planned features and coverage targets."""
