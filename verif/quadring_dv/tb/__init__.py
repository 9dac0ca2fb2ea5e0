"""What a bench is made of: declarations, tests, clocks, signals, scoreboards and coverage."""
