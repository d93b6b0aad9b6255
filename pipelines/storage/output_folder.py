"""A folder of results that a user names. Only what Earlyward wrote there is ever replaced."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from pipelines.runtime.errors import UserError
from pipelines.storage.publication import PUBLIC_FILES

_WRITTEN = ".earlyward-output"
"""It lists the files."""


def check_folder(folder: Path) -> None:
    """Refuse, before any work, a folder in which someone else's file would be lost."""
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file. Name a folder for the results.")
    taken = [name for name in (*PUBLIC_FILES, "labels.parquet") if (folder / name).exists()]
    if taken and not (folder / _WRITTEN).exists():
        raise UserError(f"{folder} already has {taken[0]}, which would be lost. Name a new folder.")


@contextmanager
def output_folder(folder: Path) -> Iterator[Path]:
    """A draft to fill. An earlier result stays until the block has succeeded."""
    check_folder(folder)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    record = folder / _WRITTEN
    with TemporaryDirectory(prefix=".draft-", dir=folder) as place:
        yield Path(place)
        files = [path.relative_to(place) for path in Path(place).rglob("*") if path.is_file()]
        earlier = record.read_text(encoding="utf-8").splitlines() if record.exists() else []
        for path in folder.rglob("*"):
            if str(path.relative_to(folder)) in earlier:
                path.unlink()
        record.write_text("\n".join(map(str, files)), encoding="utf-8")
        for name in files:
            (folder / name).parent.mkdir(exist_ok=True)
            shutil.move(place / name, folder / name)
