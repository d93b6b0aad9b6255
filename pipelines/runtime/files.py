"""Files that ship with the package, and writing files whole or not at all."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def bundled(name: str) -> Path:
    """Find a top-level name of the checkout. A wheel has `sql` and `dagster.yaml` further in."""
    package = Path(__file__).parents[1]
    in_wheel = package / "_bundled" / name
    return in_wheel if in_wheel.exists() else package.parent / name


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a draft to write, which takes the place of `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.draft")
    try:
        yield draft
        sync(draft)
        draft.replace(path)
        sync(path.parent)
    finally:
        draft.unlink(missing_ok=True)


def sync(path: Path) -> None:
    """Put a file or a folder's names on the disk, so that a loss of power cannot reorder them."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")


def digest(*parts: object) -> str:
    """A short name that changes when any part does."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
