"""Write a table for a user, as Parquet or as CSV."""

from pathlib import Path

import pandas as pd

from pipelines.runtime.files import replacing


def write_table(table: pd.DataFrame, path: Path, is_synthetic: bool | None = None) -> None:
    """Whole or not at all."""
    table = table.copy(deep=False)
    if is_synthetic is not None:
        table.attrs["synthetic"] = is_synthetic
    with replacing(path) as draft:
        if path.suffix.lower() == ".parquet":
            table.to_parquet(draft, index=False)
            return
        for name in table.columns[table.dtypes == "str"]:
            # A spreadsheet would run such a cell as a formula.
            table[name] = table[name].str.replace(r"^([=+\-@\t\r])", r"'\1", regex=True)
        table.to_csv(draft, index=False, lineterminator="\n")
