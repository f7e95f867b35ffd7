"""The error that users see."""


class BisectError(Exception):
    """Bad input or a failed eval. The message names the cause and the next step."""
