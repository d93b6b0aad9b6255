"""Sets of one small file a stay, as the PhysioNet Challenges have: in a folder, or packed."""

import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath

import numpy as np

from pipelines.runtime.progress import Progress
from pipelines.sources.formats.columns import Damage
from pipelines.sources.formats.csv_file import unzipping

TIME_ZERO = np.datetime64("1970-01-01T12:00", "us")
"""A record has no date, so all its stays begin at this made-up one."""


def record_files(folder: Path, pattern: re.Pattern[str]) -> list[Path]:
    return sorted(path for path in folder.iterdir() if pattern.fullmatch(path.name))


def last_edit(sets: Sequence[Path], pattern: re.Pattern[str]) -> int:
    """Editing a record leaves its folder's own time alone."""
    records = [each for path in sets if path.is_dir() for each in record_files(path, pattern)]
    return max((record.stat().st_ctime_ns for record in records), default=0)


def read_records(
    path: Path, pattern: re.Pattern[str], progress: Progress
) -> Iterator[tuple[str, bytes]]:
    """The name and the text of each."""
    if path.is_dir():
        files = record_files(path, pattern)
        for index, file in enumerate(files):
            progress(index / len(files))
            yield file.stem, file.read_bytes()
        return
    try:
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as zipped:
                names = [
                    each for each in zipped.namelist() if pattern.fullmatch(PurePath(each).name)
                ]
                for index, name in enumerate(names):
                    progress(index / len(names))
                    yield PurePath(name).stem, zipped.read(name)
            return
        with unzipping(path) as (stream, share), tarfile.open(fileobj=stream, mode="r|") as tar:
            for member in tar:
                progress(share())
                inside = PurePath(member.name)
                if (
                    member.isfile()
                    and pattern.fullmatch(inside.name)
                    and (text := tar.extractfile(member))
                ):
                    yield inside.stem, text.read()
            stream.read()  # The checksum comes last.
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error):
        raise Damage("is cut off or corrupted. Download it again") from None


def damaged_record(number: int, reason: str) -> Damage:
    """A record's name is a stay's id, so it goes by its place in the set."""
    return Damage(f"is damaged: its record number {number:,} {reason}. Download it again")
