"""A trial's source, read as it stands. A cell that cannot be read is counted, and stops no bed."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import pandas as pd

from pipelines.cohort.reading import Reading
from pipelines.cohort.request import Request, address_of
from pipelines.decisions.deployed import DeployedModel
from pipelines.runtime.errors import UserError
from pipelines.runtime.progress import Progress
from pipelines.serving.new_source import NewSource
from pipelines.serving.ward_clock import moment
from pipelines.sources.formats.folder import Folder
from pipelines.sources.formats.spelling import Spelling
from pipelines.sources.source import Source
from pipelines.storage.trial import Trial, TrialSettings, TrialState

HOUR = pd.Timedelta(hours=1)
LONGEST_GAP = 24
"""Hours without a reading, after which a stay with no end counts as ended at its last one."""


def hours_until(time: datetime | pd.Series | None, since: pd.Series) -> pd.Series:
    return (pd.Series(time, since.index, "datetime64[us]") - since).dt.total_seconds() / 3600


def new_source(settings: TrialSettings, root: Path, password: str | None = None) -> NewSource:
    site = settings.site
    spelling = Spelling(site.date_order, site.decimal_mark, site.source_timezone, is_lenient=True)
    return NewSource(address_of(site, password), root, spelling, site.units, site.source_label)


@contextmanager
def open_feed(
    trial: Trial, model: DeployedModel, progress: Progress, request: Request | None = None
) -> Iterator[Reading]:
    """The typed copies of its files are kept, so a file that has not changed is not read again."""
    new = new_source(trial.settings, trial.workspace.root)
    source, request = new.open(model), new.adapt(request or Request.to_predict(model.study), model)
    with Reading(source, request.checked(source), trial.folder / "sources", progress) as reading:
        yield reading


def require_whole(source: Source, request: Request, state: TrialState) -> None:
    """Refuse a source that has lost a table, or a file its last line break. It notes both."""
    tables, before = request.tables(source), state.whole_files
    if lost := sorted({*state.tables} - {table.name for table in tables}):
        raise UserError(
            f"The source no longer has the table {lost[0]}, so it may be half written. Nothing was "
            "logged. The next step catches up once the table is back."
        )
    state.tables = [table.name for table in tables]
    if not isinstance(place := source.place, Folder):
        return
    paths = {path for table in tables for path in place.files(table)}
    text = [p for p in sorted(paths) if p.suffix.lower() in (".csv", ".tsv", ".txt")]
    found = [str(path) for path in text if _last_byte(path) in (b"\n", b"\r")]
    if cut := [str(path) for path in text if str(path) in before and str(path) not in found]:
        raise UserError(
            f"{cut[0]} ends in the middle of a line, so it may be half written. Nothing was "
            "logged. The next step catches up once the file ends with a line break again."
        )
    state.whole_files = found


def _last_byte(path: Path) -> bytes:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 1, 0))
        return file.read(1)


def on_its_clock(time: str | None, reading: Reading, after: datetime | None) -> pd.Timestamp:
    """As the SQL has the source's times: in UTC if they have a zone, and else as they are written.

    Without a time it is the present moment.
    """
    zone, is_zoned = reading.request.spelling.timezone, reading.is_zoned
    if time is None:
        now = pd.Timestamp(datetime.now().astimezone()).floor("s")
        return (now.tz_convert("UTC") if is_zoned else now.tz_convert(zone or now.tz)).tz_localize(
            None
        )
    earliest = (
        None if after is None else int(pd.Timestamp(after).as_unit("us").asm8.astype("int64"))
    )
    micros, is_utc = moment(time, zone, earliest)
    found = pd.Timestamp(micros, unit="us")
    if is_utc == is_zoned:
        return found
    if is_utc and zone:  # A database's own local times.
        return found.tz_localize("UTC").tz_convert(zone).tz_localize(None)
    raise UserError(
        f"The source's times {'state' if is_zoned else 'do not state'} a time zone. Give this time "
        f"{'with' if is_zoned else 'without'} an offset too."
    )
