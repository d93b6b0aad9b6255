"""What every engine offers while it is connected to a source."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Protocol

import pyarrow as pa
from sqlglot import exp

ROWS_AT_ONCE = 2**19


@dataclass(frozen=True)
class Location:
    """Where an engine finds one of the source's tables."""

    table: exp.Table
    headings: Mapping[str, str]
    """Its own name for each column that it has."""


class Session(Protocol):
    @property
    def locations(self) -> Mapping[str, Location]: ...

    def run(self, statement: exp.Select) -> Iterator[pa.Table]:
        """The result in pieces, of which there is at least one."""
