"""The bench on which `seeded_faults` tries each fault."""
