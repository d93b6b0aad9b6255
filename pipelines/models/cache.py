"""Arrays that one family works out for a repeat, and that the next can use."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pipelines.runtime.files import replacing
from pipelines.runtime.mapped import read_array, write_rows


@dataclass(frozen=True)
class RepeatCache:
    folder: Path | None = None
    """Without one, nothing is kept."""

    def rows(
        self, name: str, n_rows: int, make: Callable[[], Iterator[np.ndarray]], is_new: bool = False
    ) -> np.ndarray:
        """The array that `make` gives in parts. Unless it `is_new`, one that is kept will do."""
        if self.folder is None:
            return np.concatenate(list(make()))
        path = self.folder / f"{name}.npy"
        if is_new or not path.exists():
            with replacing(path) as draft:
                write_rows(n_rows, make(), draft)
        return read_array(path)

    def file(self, name: str) -> Path | None:
        return self.folder and self.folder / name
