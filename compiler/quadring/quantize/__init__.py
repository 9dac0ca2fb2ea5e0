"""From the float graph to the integer graph."""
