"""Jobs, statuses, coverage and summaries: the plain data that the other layers exchange."""
