"""Where one paper's experiments keep their results until the report is written."""

from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import pandas as pd

from pipelines.errors import UserError
from pipelines.files import digest, replacing, write_text
from pipelines.workspace import Workspace


@dataclass(frozen=True)
class Notebook:
    workspace: Workspace
    paper: str
    is_quick: bool = False
    data: tuple[Path, ...] = ()
    """The files or folders that the user named."""

    @property
    def report(self) -> Path:
        return self.workspace.root / "reproductions" / self.paper / "report.html"

    def write(self, name: str, table: pd.DataFrame) -> None:
        with replacing(self._path(name)) as draft:
            table.to_parquet(draft, index=False)

    def read(self, name: str) -> pd.DataFrame:
        if not self._path(name).exists():
            raise UserError(
                f"There are no results for {name} with these settings. Materialize the upstream "
                f"assets too, or use `earlyward reproduce {self.paper}`."
            )
        return pd.read_parquet(self._path(name))

    def publish(self, page: str) -> None:
        write_text(self.report, page)

    def _path(self, name: str) -> Path:
        settings = digest(version("earlyward"), self.is_quick, self.data)
        return self.report.parent / "results" / settings / f"{name}.parquet"
