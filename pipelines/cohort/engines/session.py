"""What every engine offers while it is connected to a source."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Protocol

import pyarrow as pa
from sqlglot import exp

from pipelines.sources.ingest import Facts

ROWS_AT_ONCE = 2**19

Keep = Callable[[str, exp.Select], exp.Select]
"""Runs a statement, keeps its result under a name, and gives a statement that reads it back."""


@dataclass(frozen=True)
class Location:
    """Where an engine finds one of the source's tables."""

    table: exp.Table
    headings: Mapping[str, str]
    """Its own name for each column that it has."""


class Session(Protocol):
    @property
    def locations(self) -> Mapping[str, Location]: ...

    @property
    def facts(self) -> Facts: ...

    @property
    def keep(self) -> Keep | None:
        """None if the engine may write nowhere."""

    def run(self, statement: exp.Select) -> Iterator[pa.Table]:
        """The result in pieces, of which there is at least one."""
