"""Where a source's tables lie."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

import pyarrow as pa

from pipelines.runtime.progress import Progress
from pipelines.sources.formats.spelling import Spelling
from pipelines.sources.formats.table import Table


class Place(ABC):
    is_synthetic: bool = False
    schema: str = ""
    """Tells apart the places at one address."""

    @abstractmethod
    def has(self, table: Table) -> bool: ...

    @abstractmethod
    def headings(self, table: Table) -> list[str]:
        """The table's columns as they are spelt there."""

    @abstractmethod
    def read(self, table: Table, spelling: Spelling, progress: Progress) -> Iterator[pa.Table]:
        """Yield a table's typed rows."""

    @abstractmethod
    def state(self, tables: Sequence[Table]) -> object:
        """It changes whenever the tables may have. It reads none of them."""
