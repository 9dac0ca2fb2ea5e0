"""The Quadring verification library."""
