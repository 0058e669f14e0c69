"""Errors that a user can mend. Each message is one line, with the cause and the remedy."""

import unicodedata


class EdgefaceError(Exception):
    """The command line prints these without a traceback."""


class BundleError(EdgefaceError):
    """A bundle or model set is missing, damaged or too new."""


class PhotoError(EdgefaceError):
    """A photo cannot be decoded, or is past the size limit."""


def printable(text: object) -> str:
    """With escapes for control characters, and for the bytes of a file name that are not UTF-8."""
    whole = str(text).encode(errors="surrogateescape").decode(errors="backslashreplace")
    return "".join(repr(c)[1:-1] if unicodedata.category(c) == "Cc" else c for c in whole)
