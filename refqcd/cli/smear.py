"""UNFINISHED."""


def command() -> None:
    """UNFINISHED."""
