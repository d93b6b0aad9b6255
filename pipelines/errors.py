"""The one exception that is shown without a traceback."""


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
