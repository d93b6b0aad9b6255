"""The only module that changes how Python imports, each time for one block."""

import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def importable(workspace: Path) -> Iterator[None]:
    """Let a study name a module in the workspace or the current folder, which is not installed."""
    folders = [each for each in (str(workspace), str(Path.cwd())) if each not in sys.path]
    sys.path.extend(folders)
    importlib.invalidate_caches()
    try:
        yield
    finally:
        for folder in folders:
            sys.path.remove(folder)


@contextmanager
def hidden(module: str) -> Iterator[None]:
    """Keep a library from loading an optional module that would do harm."""
    is_hidden = sys.modules.setdefault(module, None) is None  # type: ignore[arg-type]
    try:
        yield
    finally:
        if is_hidden:
            del sys.modules[module]
