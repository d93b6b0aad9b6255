"""A spreadsheet reads the id 000123 as the number 123, and its rows then fit no stay."""

from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from pipelines.runtime.errors import UserError


@dataclass(frozen=True)
class KnownIds:
    """The stays' own ids, or their patients'."""

    ids: pa.Array

    def require_same_zeros(self, others: pa.Array, table: object) -> None:
        """They are not matched in silence, since 0123 and 123 can also be two patients."""
        exact, stripped = self._spellings
        strangers = {*pc.unique(others).drop_null().to_pylist()} - exact
        if any(each.lstrip("0") in stripped for each in strangers):
            raise UserError(
                f"Some ids in {table} match those of the stays only if leading zeros are ignored, "
                "so one of the two tables has probably lost its leading zeros. Export both again "
                "with the ids as text, and do not save them from a spreadsheet."
            )

    @cached_property
    def _spellings(self) -> tuple[set[str], set[str]]:
        exact = {*self.ids.drop_null().to_pylist()}
        return exact, {each.lstrip("0") for each in exact}
