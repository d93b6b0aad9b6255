"""Let data frames be used as a source, by writing them to a folder."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from pipelines.config.address import Address
from pipelines.sources.formats.frames import write_frames

AnySource = str | Path | Mapping[str, pd.DataFrame]
"""A folder, a postgresql:// URL, or each table's data frame by its name."""


@contextmanager
def address_for_now(
    source: AnySource, schema: str | None, mapping: str | Path | None
) -> Iterator[Address]:
    """The source's address. Data frames go to a private folder, deleted when the block ends."""
    if not isinstance(source, Mapping):
        yield Address.given(source, schema, mapping)
        return
    with TemporaryDirectory(prefix="earlyward-") as folder:
        yield Address.given(write_frames(source, Path(folder, "frames")), mapping=mapping)


def address_to_keep(source: AnySource, folder: Path) -> Address:
    """The source's address. Data frames are saved in `folder`, so the study can be run again."""
    return Address.given(write_frames(source, folder) if isinstance(source, Mapping) else source)
