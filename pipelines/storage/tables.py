"""Write a table for a user, as Parquet or as CSV."""

from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from pipelines.runtime.batches import Batches
from pipelines.runtime.files import replacing


def write_table(
    table: pd.DataFrame | Batches, path: Path, is_synthetic: bool | None = None
) -> None:
    """Whole or not at all."""
    batches = table if isinstance(table, Batches) else Batches.of(table)
    with replacing(path) as draft:
        if path.suffix.lower() == ".parquet":
            _write_parquet(batches, draft, is_synthetic)
            return
        table = _plain(batches.whole())
        for name in table.columns[table.dtypes == "str"]:
            # A spreadsheet would run such a cell as a formula.
            table[name] = table[name].str.replace(r"^([=+\-@\t\r])", r"'\1", regex=True)
        table.to_csv(draft, index=False, lineterminator="\n")


def _write_parquet(batches: Batches, path: Path, is_synthetic: bool | None) -> None:
    """Categories are written as they are, and read back as text."""
    with ExitStack() as files:
        writer = None
        for batch in batches.ahead():
            if writer is None:
                schema, columns = _coded(pa.Schema.from_pandas(batch, False)), batch.columns
                writer = files.enter_context(pq.ParquetWriter(path, schema, store_schema=False))
                plain = _plain(batch[:0])
                plain.attrs |= {} if is_synthetic is None else {"synthetic": is_synthetic}
                writer.add_key_value_metadata(
                    pa.Table.from_pandas(plain, None, False).schema.metadata
                )
            writer.write_table(pa.Table.from_pandas(batch[columns], None, False).cast(schema))


def _coded(schema: pa.Schema) -> pa.Schema:
    """Batches differ in how many categories they have, and so in their codes' type."""
    codes = pa.dictionary(pa.int32(), pa.string())
    return pa.schema({f.name: codes if pa.types.is_dictionary(f.type) else f.type for f in schema})


def _plain(table: pd.DataFrame) -> pd.DataFrame:
    """Categories only save memory here, and would surprise a reader."""
    return table.astype(dict.fromkeys(table.select_dtypes("category"), "str"))
