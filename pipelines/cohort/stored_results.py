"""Keep the costly results that no criterion changes, so that a cohort can be reshaped quickly."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from pipelines.cohort.engines.session import ROWS_AT_ONCE
from pipelines.runtime.files import replacing

_COSTLY = ("screening", "hourly_values", "sofa_scores")


@dataclass(frozen=True)
class StoredResults:
    folder: Path
    version: str
    """Of the source, the code, and all that the study asks for but its criteria."""

    def pieces(self, name: str, run: Callable[[str], Iterator[pa.Table]]) -> Iterator[pa.Table]:
        path = self.folder / f"{name}.{self.version}.parquet"
        if name not in _COSTLY:
            yield from run(name)
        elif path.exists():
            with pq.ParquetFile(path) as file:
                yield file.schema_arrow.empty_table()
                yield from (pa.table(batch) for batch in file.iter_batches(ROWS_AT_ONCE))
        else:
            for outdated in self.folder.glob(f"*{name}.*"):
                outdated.unlink()
            yield from _written(run(name), path)


def _written(pieces: Iterator[pa.Table], path: Path) -> Iterator[pa.Table]:
    with replacing(path) as draft, ExitStack() as files:
        writer = None
        for piece in pieces:
            writer = writer or files.enter_context(pq.ParquetWriter(draft, piece.schema))
            writer.write_table(piece.cast(writer.schema))
            yield piece
