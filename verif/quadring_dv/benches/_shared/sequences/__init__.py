"""The sequence library: constrained-random items, and virtual sequences across agents."""
