"""How errors are shown: a user's without a traceback, and none with a patient's data."""

import traceback

DEBUG_VARIABLE = "EARLYWARD_DEBUG"


class UserError(Exception):
    """Something that the user can put right.

    The message names the cause and the fix, and never holds a patient's row, id or date.
    """


def explain(error: UserError | OSError) -> str:
    """A full disk or a missing permission is the user's to put right, too."""
    if isinstance(error, UserError):
        return str(error)
    where = f": {error.filename}" if error.filename else ""
    return f"{error.strerror or error}{where}. Check the path, its permissions and the free space."


def describe_fault(error: Exception) -> str:
    """Where an unforeseen error arose. Its own message is left out, since it may quote a row."""
    frames = "".join(traceback.format_tb(error.__traceback__))
    return (
        f"This is a fault in Earlyward: {type(error).__name__}. Please report it. "
        f"{DEBUG_VARIABLE}=1 also logs its message, which may hold patient data.\n{frames}"
    )
