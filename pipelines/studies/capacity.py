"""Refuse a study that cannot fit the machine, before any time is spent on it."""

import shutil
from contextlib import suppress
from pathlib import Path

import psutil

from pipelines.runtime.errors import UserError

_MEMORY_PER_VALUE, _DISK_PER_VALUE = 20, 4
"""Bytes for each hour and variable. Both are well under what studies have been measured to need, so
that none is refused that would have run."""
_CONTAINER_LIMITS = "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"


def memory_size() -> int:
    sizes = [psutil.virtual_memory().total + psutil.swap_memory().total]
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            sizes.append(int(Path(path).read_text()))
    return min(sizes)


def require_room(n_hours: int, n_variables: int, folder: Path) -> None:
    """What the study already keeps in `folder` counts as free, since it will be replaced."""
    kept = sum(path.stat().st_size for path in folder.rglob("*.safetensors"))
    rooms = {
        "memory": (_MEMORY_PER_VALUE, memory_size()),
        "free disk space": (_DISK_PER_VALUE, shutil.disk_usage(folder).free + kept),
    }
    for what, (per_value, size) in rooms.items():
        if (needed := per_value * n_hours * n_variables) > size:
            raise UserError(
                f"This study needs at least {needed / 1e9:,.2f} GB of {what}, and this machine has "
                f"{size / 1e9:,.2f} GB. In studies.toml, lower `hours`, list fewer `variables` or "
                "narrow the `cohort`, or else use a larger machine."
            )
