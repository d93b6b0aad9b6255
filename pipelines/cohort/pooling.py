"""Read several sources as one. Their ids may collide, so each begins with its source's name."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.cohort.places import with_places
from pipelines.cohort.reading import IDS, Reading, are_whole_numbers, in_order
from pipelines.config.categories import common_word
from pipelines.runtime.batches import Batches
from pipelines.runtime.errors import UserError
from pipelines.sources.source import Origin

SOURCE = "source"


class Readings(ExitStack):
    """Of all a study's sources, by name. A study's only `source` has the name ""."""

    def __init__(self, each: Mapping[str, Reading]) -> None:
        super().__init__()
        # Runs that take their sources' locks in one order cannot wait for each other.
        self.each = dict(sorted(each.items(), key=lambda item: str(item[1].source.place)))
        for reading in self.each.values():
            self.enter_context(reading)
        self.scratch = next(iter(each.values())).scratch
        # A built-in task has the better words for the outcome.
        requests = (reading.request for reading in each.values())
        self.request = min(requests, key=lambda it: bool(it.task and it.task.is_given))

    @property
    def state(self) -> str:
        return "".join(each.request.state(each.source) for each in self.each.values())

    def query(self, name: str) -> pd.DataFrame:
        rows = in_order(pa.concat_tables(self.pieces(name), promote_options="permissive"))
        if name == "screening" and "" not in self.each:
            units = rows["care_unit"].map(lambda it: common_word("care_unit", it), "ignore")
            return rows.assign(care_unit=units.astype("str"))
        return rows

    def pieces(self, name: str) -> Iterator[pa.Table]:
        for source, reading in self.each.items():
            with about(source):
                for piece in reading.pieces(name):
                    yield _of_source(piece, source) if source else piece


@contextmanager
def about(source: str) -> Iterator[None]:
    """Name the source in what goes wrong with it."""
    try:
        yield
    except UserError as error:
        if not source:
            raise
        raise UserError(f"Source {source}: {error}") from None


def pooled_origin(origins: Mapping[str, Origin]) -> Origin:
    if "" in origins:
        return origins[""]
    each = list(origins.values())
    *names, last = (f"{name} ({own.title})" for name, own in sorted(origins.items()))
    return Origin(
        " and ".join(filter(None, [", ".join(names), last])),
        is_synthetic=any(own.is_synthetic for own in each),
        any_reading_counts=any(own.any_reading_counts for own in each),
        caveat=" ".join(dict.fromkeys(own.caveat for own in each if own.caveat)),
        variables=tuple(n for n in each[0].variables if all(n in own.variables for own in each)),
        has_true_dates=all(own.has_true_dates for own in each),
        notes=tuple(f"{name}: {note}" for name, own in origins.items() for note in own.notes),
        is_icu=all(own.is_icu for own in each),
        sources=tuple(sorted(origins)),
    )


def variables_by_source(stays: pd.DataFrame, hourly: Batches) -> dict[str, set[str]]:
    """Those of which each source's stays have a value."""
    source, names = pd.factorize(stays[SOURCE])
    found: dict[str, set[str]] = {name: set() for name in names}
    for batch, stay in with_places(stays, hourly):
        for at, name in enumerate(names):
            found[name] |= {*batch["variable"][source[stay] == at].unique()}
    return found


def own_ids(stays: pd.DataFrame, origin: Origin) -> Callable[[pd.DataFrame], pd.DataFrame]:
    """What turns a table of these stays into a public one.

    That has the source in a column, and the ids that the source itself has.
    """
    if not origin.sources:
        return lambda table: table
    numeric = [
        n for n in IDS if n in stays and are_whole_numbers(_parts(stays[n].dropna().unique())[1])
    ]

    def convert(table: pd.DataFrame) -> pd.DataFrame:
        own = {}
        for name in table.columns.intersection([*IDS, "hospital"]):
            codes, ids = pd.factorize(table[name])
            source, bare = _parts(ids)
            bare = bare.astype("int64") if name in numeric else bare.where(bare != "")
            own[name] = bare.array.take(codes)
            if name == "stay_id":
                own[SOURCE] = source.astype("category").array.take(codes)
        return table.assign(**own)

    return convert


def _parts(ids: Iterable[str]) -> tuple[pd.Series, pd.Series]:
    parts = pd.Series(ids).astype("str").str.partition("/").reindex(columns=[0, 2]).astype("str")
    return parts[0], parts[2]


def with_pooled_ids(table: pd.DataFrame) -> pd.DataFrame:
    """The reverse, for a public file of a study of several sources."""
    names = table.columns.intersection(list(IDS))
    return table.assign(**{n: table[SOURCE] + "/" + table[n].astype("str") for n in names})


def _of_source(piece: pa.Table, source: str) -> pa.Table:
    """A source that names no hospitals is one hospital."""
    for name in {*IDS, "hospital"} & {*piece.column_names}:
        ids = pc.binary_join_element_wise(source, piece[name].cast(pa.string()), "/")
        ids = ids.fill_null(source) if name == "hospital" else ids
        piece = piece.set_column(piece.column_names.index(name), name, ids)
    is_of_stays = "subject_id" in piece.column_names
    return piece.append_column(SOURCE, pa.repeat(source, len(piece))) if is_of_stays else piece
