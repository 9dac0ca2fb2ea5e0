"""Plants faults in the RTL, to measure how many of them the benches catch."""
