"""What the command line shows."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console

from pipelines.console import interrupts
from pipelines.runtime.errors import UserError, explain
from pipelines.runtime.progress import Progress

# Names and paths are the user's text, never markup, and a path is not broken across lines.
out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)

_SECONDS_BETWEEN_LINES = 10
_FLAGS = r"`(source|task|schema|date_order|decimal_mark|source_timezone|engine|workspace|unit)s?`"


class TerminalDisplay:
    """A bar for the step in hand, and a line for each that is done. A log file gets lines."""

    @contextmanager
    def step(self, title: str) -> Iterator[Progress]:
        started = time.monotonic()
        with interrupts.heeded(), _bar(title) if out.is_terminal else _lines(title) as progress:
            yield progress
        out.print(f"  {title:<34}{time.monotonic() - started:6.1f} s", style="dim")


def in_flags(error: UserError | OSError) -> str:
    """A message names settings, as the UI and Python know them. Here some are flags too."""
    message = explain(error)
    flags = [f"--{name.replace('_', '-')}" for name in re.findall(_FLAGS, message)]
    return (
        f"{message}\nOn the command line: {', '.join(dict.fromkeys(flags))}" if flags else message
    )


@contextmanager
def _bar(title: str) -> Iterator[Progress]:
    columns = bars.TextColumn(f"  {title:<34}"), bars.BarColumn(), bars.TaskProgressColumn()
    with bars.Progress(*columns, bars.TimeElapsedColumn(), console=out, transient=True) as bar:
        task = bar.add_task(title, total=None)
        yield lambda fraction: bar.update(task, total=1, completed=fraction)


@contextmanager
def _lines(title: str) -> Iterator[Progress]:
    printed = time.monotonic()

    def show(fraction: float) -> None:
        nonlocal printed
        if time.monotonic() - printed > _SECONDS_BETWEEN_LINES:
            printed = time.monotonic()
            out.print(f"  {title:<34}{fraction:8.0%}")

    yield show
