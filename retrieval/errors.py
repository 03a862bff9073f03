"""The errors that a user can act on."""


class RetrievalError(Exception):
    """Bad input or an unusable database. The message is one line that names the cause."""


class UnreadablePicture(RetrievalError):
    """A file that cannot be decoded, or is past the pixel limit."""


def cause_of(error: OSError) -> str:
    """The system's reason, worded to follow a file's name."""
    return error.strerror.lower() if error.strerror else str(error)
