"""Let data frames be used as a source, by writing them to a folder."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from pipelines.config.address import Address
from pipelines.runtime.errors import UserError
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


def settings_to_keep(source: Any, folder: Path) -> dict[str, Any]:
    """An entry of `sources` as studies.toml has it. It may be a source alone, or have a `path`."""
    given = dict(source) if isinstance(source, Mapping) and "path" in source else {"path": source}
    if "mapping" in given:
        given["mapping"] = str(Path(given["mapping"]).expanduser().resolve())
    if (address := address_to_keep(given["path"], folder)).password:
        raise UserError(
            "With several sources, give a database's password in PGPASSWORD or .pgpass."
        )
    return given | {"path": address.source}
