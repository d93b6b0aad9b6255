"""One state of a source, open for the files in `sql/`, on whichever engine that takes."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow as pa

from pipelines.cohort.engines.embedded import duckdb_session
from pipelines.cohort.engines.session import Session
from pipelines.cohort.engines.spark import require_spark, spark_session
from pipelines.cohort.queries import Queries
from pipelines.cohort.request import Request
from pipelines.cohort.stored_results import StoredResults
from pipelines.runtime.errors import UserError
from pipelines.runtime.progress import Progress
from pipelines.sources.formats.folder import Folder
from pipelines.sources.ingest import facts_of, ingested
from pipelines.sources.source import Source

IDS = ("stay_id", "subject_id", "admission_id")
_OF_STAYS = (
    "screening", "hourly_values", "sofa_scores", "first_stays", "followed_stays", "named_columns",
    "stay_spans",
)  # fmt: skip


class Reading(ExitStack):
    """It connects when it is first asked for rows, and all its queries then see the same data."""

    def __init__(
        self,
        source: Source,
        request: Request,
        store: Path,
        progress: Progress,
        results: StoredResults | None = None,
    ) -> None:
        """`store` is the private folder for typed copies of the source's files."""
        super().__init__()
        self.source, self.request, self._store, self._progress = source, request, store, progress
        self._results = results

    @property
    def scratch(self) -> Path:
        """A private folder for what does not fit in memory."""
        self._store.mkdir(parents=True, exist_ok=True)
        return self._store

    @property
    def is_zoned(self) -> bool:
        """Whether the source's times have a time zone, and so are given in UTC."""
        return self._session.facts.is_zoned

    @property
    def n_unreadable(self) -> int:
        return self._session.facts.n_unreadable

    def restrict(self, admission_ids: pd.Series) -> None:
        """From now on, the queries are of those admissions alone, and read no others' rows."""
        as_text = "admission_id" in self._numeric_ids
        ids = tuple(map(str, admission_ids)) if as_text else tuple(admission_ids.tolist())
        self._queries = [each.restricted(ids) for each in self._of_each_stay_number()]

    def query(self, name: str) -> pd.DataFrame:
        """A file's result, with its rows in order."""
        return in_order(pa.concat_tables(self.pieces(name)))

    def pieces(self, name: str) -> Iterator[pa.Table]:
        """For a result that is too large to hold as it comes."""
        numeric = self._numeric_ids
        for piece in self._results.pieces(name, self._run) if self._results else self._run(name):
            # An event of an unknown stay is in no result, so these are all the stays' own ids.
            kinds = {f.name: pa.int64() if f.name in numeric else f.type for f in piece.schema}
            yield piece.cast(pa.schema(kinds))

    def _run(self, name: str) -> Iterator[pa.Table]:
        session, first = self._session, self._queries[0]
        is_of_stays = name in _OF_STAYS or name.startswith("criterion_")
        try:
            for queries in self._of_each_stay_number() if is_of_stays else [first]:
                yield from session.run(queries.statement(name))
        except BaseException as error:
            own = self._own_sql(name)
            if own and isinstance(error, duckdb.DataError | duckdb.BinderException):
                self.close()  # The engine's message may quote a value.
                raise UserError(f"{own} fails on these data: {type(error).__name__}.") from None
            self.__exit__(type(error), error, error.__traceback__)  # The engine names the fault.
            raise

    def _own_sql(self, name: str) -> str:
        """What the user wrote of that query."""
        if name.startswith("criterion_"):
            rule = self.request.criteria[int(name.removeprefix("criterion_"))]
            return f"The criterion “{rule.name}”"
        task = self.request.task
        parts = task.parts or [task] if task else []
        return " or ".join(f"sql/labels/{each.name}.sql" for each in parts if each.sql)

    def _of_each_stay_number(self) -> list[Queries]:
        """For each admission's first stay and, in a study of all stays, for its later ones."""
        first, *later = self._queries
        numbers = range(2 + len(later), self._most_stays + 1)
        self._queries += [replace(first, stay_number=n, _kept={}) for n in numbers]
        return self._queries

    @cached_property
    def _most_stays(self) -> int:
        is_of_all = self.request.cohort.stays == "all"
        return pa.concat_tables(self._run("stay_count"))["most"][0].as_py() if is_of_all else 1

    @cached_property
    def _queries(self) -> list[Queries]:
        return [Queries(self.request, self.source, self._session.locations, self._session.keep)]

    @cached_property
    def _session(self) -> Session:
        return self.enter_context(_connect(self.source, self.request, self._store, self._progress))

    @cached_property
    def _numeric_ids(self) -> list[str]:
        """A hospital's ids are read as text. If all are plain whole numbers, they become such."""
        stays = _as_frame(pa.concat_tables(self._run("stay_ids")))
        return [
            name
            for name in IDS
            if pd.api.types.is_string_dtype(stays[name])
            and stays[name].str.fullmatch(r"0|-?[1-9][0-9]{0,17}", na=False).all()
        ]


def in_order(result: pa.Table) -> pd.DataFrame:
    rows = _as_frame(result)
    return rows.sort_values(list(rows.columns), ignore_index=True)


def _as_frame(rows: pa.Table) -> pd.DataFrame:
    # As floats, which pandas would make of them beside a blank, long ids would lose digits.
    has_blanks = [each for each in IDS if each in rows.column_names and rows[each].null_count]
    exact = rows.select(has_blanks).to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
    return rows.to_pandas().assign(**exact)


@contextmanager
def _connect(
    source: Source, request: Request, store: Path, progress: Progress
) -> Iterator[Session]:
    place, tables = source.place, request.tables(source)
    if not isinstance(place, Folder):
        from pipelines.cohort.engines.postgres import (
            postgres_session,  # SQLAlchemy is slow to load.
        )

        if request.engine == "spark":
            raise UserError("A database runs the SQL itself. Spark, as `engine`, is for files.")
        with postgres_session(place, tables) as server:
            yield server
        return
    # Shifted or made-up dates cross no real clock change.
    zone = request.spelling.timezone if source.has_true_dates else None
    spelling = replace(request.spelling, timezone=zone)
    ingest = partial(ingested, place, spelling=spelling, root=store, progress=progress)
    if request.engine == "duckdb":
        with ingest(tables) as files, duckdb_session(files, facts_of(files.values())) as embedded:
            yield embedded
        return
    require_spark()
    ready = {
        table.key: found
        for table in tables
        if (found := place.in_place(table)) and (found.is_zoned or not zone)
    }
    others = [table for table in tables if table.key not in ready]
    with (
        ingest(others, zoned_elsewhere=[each.is_zoned for each in ready.values()]) as files,
        spark_session(request.spark_master, tables, {**files, **ready}, store) as cluster,
    ):
        yield cluster


def are_whole_numbers(ids: pd.Series) -> bool:
    """Whether ids that are text can be integers, and come back as the same text."""
    distinct = ids.drop_duplicates()
    is_digits = distinct.str.fullmatch(r"0|-?[1-9][0-9]{0,18}").all()
    return bool(is_digits) and all(abs(int(each)) < 2**63 for each in distinct)
