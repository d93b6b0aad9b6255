"""Refuse a study that cannot fit the machine, before any time is spent on it."""

import shutil
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil

from pipelines.config.study import Study
from pipelines.features.follow_up import follow_up_of
from pipelines.runtime.errors import UserError

_CONTAINER_LIMITS = "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"


def memory_size() -> int:
    sizes = [psutil.virtual_memory().total + psutil.swap_memory().total]
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            sizes.append(int(Path(path).read_text()))
    return min(sizes)


def require_room(study: Study, stays: pd.DataFrame, n_variables: int, folder: Path) -> None:
    """What the study already keeps in `folder` counts as free, since it will be replaced."""
    follow_up = follow_up_of(study.protocol.design)
    memory, disk = follow_up.least_room(n_variables, study.repeats or 1)
    kept = sum(path.stat().st_size for path in folder.glob("assets/**/*") if path.is_file())
    rooms = {
        "memory": (memory, memory_size()),
        "free disk space": (disk, shutil.disk_usage(folder).free + kept),
    }
    for what, (per_hour, size) in rooms.items():
        if (needed := per_hour * int(follow_up.lengths(stays).sum())) > size:
            raise UserError(
                f"This study needs at least {needed / 1e9:,.2f} GB of {what}, and this machine has "
                f"{size / 1e9:,.2f} GB. In studies.toml, lower `hours` or `repeats`, list fewer "
                "`variables` or narrow the `cohort`, or else use a larger machine."
            )
