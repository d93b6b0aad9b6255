"""Run a study's SQL on its source, on whichever engine that takes."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from pipelines.engines.embedded import duckdb_session
from pipelines.engines.postgres import postgres_session
from pipelines.engines.queries import Queries
from pipelines.engines.session import Session
from pipelines.engines.spark import require_spark, spark_session
from pipelines.errors import UserError
from pipelines.progress import Progress, portion
from pipelines.sources.database import Database
from pipelines.sources.ingest import ingested
from pipelines.sources.recognition import Source, tables_of
from pipelines.sources.spelling import Spelling
from pipelines.study import Study
from pipelines.workspace import Workspace

_SHARED = "window_readings"
"""Most queries start from it, and it takes a pass over every reading."""
_IDS = ("stay_id", "subject_id", "admission_id")


def run_queries(
    names: Sequence[str],
    source: Source,
    study: Study,
    workspace: Workspace,
    progress: Progress,
    is_prediction: bool = False,
) -> dict[str, pd.DataFrame]:
    """The results of files in `sql/`, all from one state of the source, with rows in order."""
    reading = 0.9 if study.engine == "duckdb" and not isinstance(source, Database) else 0.1
    share = portion(progress, 0, reading, 1)
    with (
        _store(workspace, is_prediction) as store,
        _session(source, study, Path(store), is_prediction, share) as run,
    ):
        queries = Queries(study, source.layout, run.origins, is_prediction)
        kept = [_SHARED] if run.keep(_SHARED, queries.statement(_SHARED)) else []
        results = {}
        for index, name in enumerate(names):
            progress(reading + (1 - reading) * index / len(names))
            results[name] = run.run(queries.statement(name, kept)).to_pandas()
    _restore_numeric_ids(list(results.values()))
    return {name: rows.sort_values(list(rows), ignore_index=True) for name, rows in results.items()}


def _store(workspace: Workspace, is_prediction: bool) -> AbstractContextManager[Path | str]:
    """Where typed files go. Each day's export to predict for must not leave a copy behind."""
    workspace.sources.mkdir(exist_ok=True)
    if is_prediction:
        return TemporaryDirectory(".prediction", ".", workspace.sources)
    return nullcontext(workspace.sources)


@contextmanager
def _session(
    source: Source, study: Study, store: Path, is_prediction: bool, progress: Progress
) -> Iterator[Session]:
    tables = tables_of(source, study, is_prediction)
    if isinstance(source, Database):
        if study.engine == "spark":
            raise UserError("A database runs the SQL itself. Use --engine spark on Parquet files.")
        with postgres_session(source, tables) as server:
            yield server
        return
    ingest = partial(
        ingested,
        source,
        spelling=Spelling(study.date_order, study.decimal_mark),
        root=store,
        progress=progress,
    )
    if study.engine == "duckdb":
        with ingest(tables) as files, duckdb_session(files) as embedded:
            yield embedded
        return
    require_spark()
    ready = {table.name: found for table in tables if (found := source.in_place(table))}
    others = [table for table in tables if table.name not in ready]
    with (
        ingest(others, zoned_elsewhere=[each.is_zoned for each in ready.values()]) as files,
        spark_session(study.spark_master, tables, {**files, **ready}, store) as cluster,
    ):
        yield cluster


def _restore_numeric_ids(results: Sequence[pd.DataFrame]) -> None:
    """A hospital's ids are read as text. If all are plain whole numbers, they go back as such."""
    for name in _IDS:
        tables = [t for t in results if name in t and pd.api.types.is_string_dtype(t[name])]
        if all(t[name].str.fullmatch(r"0|-?[1-9][0-9]{0,17}", na=False).all() for t in tables):
            for table in tables:
                table[name] = table[name].astype("int64")
