"""Progress in a notebook or a script."""

from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

from pipelines.runtime.progress import Progress

_PATIENCE_SECONDS = 1


class BarDisplay:
    """Shows a progress bar for each step that takes more than a second."""

    @contextmanager
    def step(self, title: str) -> Iterator[Progress]:
        look = f"{title:<34}{{percentage:3.0f}}%|{{bar:25}}| {{elapsed}}"
        with tqdm(total=1, bar_format=look, delay=_PATIENCE_SECONDS, miniters=0) as bar:
            yield lambda fraction: bar.update(min(fraction, 1) - bar.n)
            bar.update(1 - bar.n)
