"""Models in several parts on the dies, between which the host runs what the dies cannot."""
