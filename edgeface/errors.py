"""Errors that a user can mend. Each message is one line, with the cause and the remedy."""


class EdgefaceError(Exception):
    """The command line prints these without a traceback."""


class BundleError(EdgefaceError):
    """A bundle or model set is missing, damaged or too new."""


class PhotoError(EdgefaceError):
    """A photo cannot be decoded, or is past the size limit."""
