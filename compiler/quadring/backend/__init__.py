"""The back end: finds a plan that fits the machine, and turns it into a bundle."""
