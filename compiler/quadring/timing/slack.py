"""How far a die may stray from its predicted cycles."""

SLACK_CYCLES = 256
SLACK_SHARE = 0.1


def slack(cycle: int) -> int:
    """At this cycle of a timing epoch."""
    return SLACK_CYCLES + int(SLACK_SHARE * cycle)
