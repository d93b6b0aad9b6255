"""Load and call the code that a study names as "module:function"."""

import inspect
import pkgutil
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pipelines.runtime.errors import UserError


def loaded(name: str) -> Callable[..., Any]:
    try:
        return pkgutil.resolve_name(name)
    except Exception as error:
        raise UserError(
            f"{name} cannot be loaded: {type(error).__name__}: {error}. Its module must be in the "
            "workspace, in the current folder, or installed."
        ) from None


def source_of(name: str) -> str:
    """Of its module or, in a notebook, which has no file, of the function."""
    function = loaded(name)
    for part in pkgutil.resolve_name(name.partition(":")[0]), function:
        with suppress(OSError, TypeError):
            return inspect.getsource(part)
    return ""


@contextmanager
def called(name: str) -> Iterator[None]:
    """Of what it raises, only the kind and the place are passed on. The rest may quote a row."""
    try:
        yield
    except Exception as error:
        module = name.partition(":")[0].rpartition(".")[2]
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f" at line {each.lineno}" for each in frames if Path(each.filename).stem == module]
        raise UserError(f"{name} raised {type(error).__name__}{''.join(lines[-1:])}.") from None
