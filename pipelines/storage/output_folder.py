"""Replace the results in a folder that a user names, all at once, and leave its other files alone.

Files cannot be renamed together, and the folder itself may hold the user's own. So each name first
becomes a link to its old content, through one shared link. One rename then turns them all to the
new content, and they become plain files again. A kill at any point leaves one whole set.
"""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from pipelines.runtime.files import sync
from pipelines.storage.outputs import RECORD, check_replaceable, written_in

_DRAFTS = ".earlyward-drafts"
_NO_LINKS = errno.EPERM, errno.ENOTSUP, errno.ENOSYS, errno.EXDEV


@contextmanager
def output_folder(folder: Path) -> Iterator[Path]:
    """A draft to fill. An earlier result stays until the block has succeeded."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder = folder.resolve()
    with FileLock(folder / ".earlyward-lock"):
        (folder / _DRAFTS).mkdir(exist_ok=True)
        work = Path(tempfile.mkdtemp(dir=folder / _DRAFTS))
        try:
            (new := work / "new").mkdir()
            yield new
            names = sorted(str(each.relative_to(new)) for each in new.rglob("*") if each.is_file())
            check_replaceable(folder, names)
            (new / RECORD).write_text("\n".join(names), encoding="utf-8")
            for path in *new.rglob("*"), new:
                sync(path)
        except BaseException:
            shutil.rmtree(work, ignore_errors=True)
            raise
        every_name = sorted({RECORD, *names, *written_in(folder)})
        try:
            _link_to_new(folder, work, every_name)
        except OSError as error:  # Without links, as on a USB stick, the files change one by one.
            if error.errno not in _NO_LINKS:
                raise
        for name in every_name:
            if (new / name).exists():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.move(new / name, folder / name)
            else:
                (folder / name).unlink(missing_ok=True)
        for parent in {(folder / name).parent for name in every_name}:
            with suppress(FileNotFoundError):
                sync(parent)
        _drop_drafts(folder)


def _link_to_new(folder: Path, work: Path, names: list[str]) -> None:
    current = work / "current"
    current.symlink_to("old")
    for name in names:
        if (path := folder / name).exists():
            (work / "old" / name).parent.mkdir(parents=True, exist_ok=True)
            (work / "old" / name).hardlink_to(path.resolve())
        path.parent.mkdir(parents=True, exist_ok=True)
        _point(path, os.path.relpath(current / name, path.parent.resolve()), work)
    _point(current, "new", work)


def _point(link: Path, target: str, work: Path) -> None:
    (draft := work / "link").symlink_to(target)
    draft.replace(link)


def _drop_drafts(folder: Path) -> None:
    """With the links that a killed command made for files that it never wrote."""
    shutil.rmtree(folder / _DRAFTS)
    for path in *folder.glob("*"), *folder.glob("*/*"):
        if path.is_symlink() and _DRAFTS in path.readlink().parts and not path.exists():
            path.unlink()
