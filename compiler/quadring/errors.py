"""The errors that users see."""


class QuadringError(Exception):
    """A problem with the user's input. The message names the cause and the remedy."""


class CompilerFault(QuadringError):
    """The compiler has checked its own work, and found it wrong."""
