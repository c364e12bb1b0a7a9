"""The errors of reading a file."""

from refqcd_backends import RefqcdError


class FileFormatError(RefqcdError):
    """A file is of no known format, is truncated, or has a header that cannot be used."""


class VerificationError(RefqcdError):
    """A file's numbers disagree with its checksum, or with a number that its headers state."""
