"""Download the open data sets. Nothing else in Earlyward reaches the internet."""

import hashlib
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import TypeVar

import pooch
import requests
import urllib3
from requests.adapters import HTTPAdapter

from pipelines.runtime.errors import UserError
from pipelines.runtime.files import replacing
from pipelines.runtime.progress import Display, Progress
from pipelines.sources.kinds.mimic import DICTIONARIES, MimicIII, MimicIV

_CHECKSUMS = "SHA256SUMS.txt"
_PATIENCE_SECONDS = 60
RETRY = urllib3.Retry(
    total=5,
    backoff_factor=1,
    status_forcelist=(429, 500, 502, 503, 504),
    raise_on_status=False,
)
"""It waits 0, 2, 4, 8 and 16 seconds, or as long as the server asks."""
_CUT_SHORT = (
    urllib3.exceptions.ProtocolError,
    urllib3.exceptions.ReadTimeoutError,
    urllib3.exceptions.SSLError,
)
_Result = TypeVar("_Result")
_EICU_TABLES = "patient", "vitalPeriodic", "vitalAperiodic", "nurseCharting", "lab", "intakeOutput"
_ODBL = (
    "Open Data Commons Open Database License 1.0, https://opendatacommons.org/licenses/odbl/1-0/"
)


@dataclass(frozen=True)
class OpenData:
    path: str
    """Of the project's version, where PhysioNet keeps its list of checksums."""
    files: tuple[str, ...]
    credit: str
    licence: str
    has_checksums: bool = True
    folders: tuple[str, ...] = ()
    """Of many small records, which the folder's index lists."""


OPEN_DATA = {
    "mimic-iii-demo": OpenData(
        "mimiciii-demo/1.4",
        tuple(f"{table.name.upper()}.csv" for table in (*MimicIII.tables, *DICTIONARIES)),
        "Johnson, Pollard and Mark, MIMIC-III Clinical Database Demo 1.4, PhysioNet",
        _ODBL,
    ),
    "mimic-iv-demo": OpenData(
        "mimic-iv-demo/2.2",
        tuple(
            f"{table.folders[0]}/{table.name}.csv.gz" for table in (*MimicIV.tables, *DICTIONARIES)
        ),
        "Johnson and others, MIMIC-IV Clinical Database Demo 2.2, PhysioNet",
        _ODBL,
    ),
    "eicu-demo": OpenData(
        "eicu-crd-demo/2.0.1",
        tuple(f"{name}.csv.gz" for name in _EICU_TABLES),
        "Johnson, Pollard, Badawi and Raffa, eICU Collaborative Research Database Demo 2.0.1",
        _ODBL,
    ),
    "physionet-2012": OpenData(
        "challenge-2012/1.0.0",
        tuple(name for x in "abc" for name in (f"Outcomes-{x}.txt", f"set-{x}.tar.gz")),
        "Silva, Moody, Scott, Celi and Mark, PhysioNet/Computing in Cardiology Challenge 2012",
        "Open Data Commons Attribution License 1.0, https://opendatacommons.org/licenses/by/1-0/",
        has_checksums=False,
    ),
    "physionet-2019": OpenData(
        "challenge-2019/1.0.0",
        (),
        "Reyna and others, PhysioNet/Computing in Cardiology Challenge 2019",
        "Creative Commons Attribution 4.0, https://creativecommons.org/licenses/by/4.0/",
        has_checksums=False,
        folders=("training/training_setA", "training/training_setB"),
    ),
}


def fetch(data: OpenData, folder: Path, mirror: str, display: Display) -> int:
    """Fetch the files that are not there yet, and say how many a published checksum vouches for."""
    base = f"{mirror.rstrip('/')}/{data.path}"
    try:
        with requests.Session() as session:
            for scheme in "http://", "https://":
                session.mount(scheme, HTTPAdapter(max_retries=RETRY))
            checksums = _checksums(session, f"{base}/{_CHECKSUMS}", data.has_checksums)
            _refuse_other_data(folder, {n: checksums[n] for n in data.files if n in checksums})
            for name in data.files:
                path = folder / name
                with display.step(path.name) as progress:
                    _retrieve(session, f"{base}/{name}", path, checksums.get(name), progress)
            for name in data.folders:
                path = folder / Path(name).name
                own = {key.removeprefix(f"{name}/"): each for key, each in checksums.items()}
                with display.step(path.name) as progress:
                    _retrieve_records(session, f"{base}/{name}/", path, own, progress)
    except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
        is_answer = isinstance(error, requests.HTTPError)
        reason = str(error) if is_answer else "the connection failed or dropped"
        raise UserError(
            f"Could not fetch from {base}: {reason}. Run this again to go on where it stopped."
        ) from None
    return len(checksums.keys() & set(data.files))


def _refuse_other_data(folder: Path, checksums: dict[str, str]) -> None:
    """A file that fails its checksum is fetched again, but only among others that were fetched."""
    there = [name for name in checksums if (folder / name).exists()]
    if there and not any(pooch.file_hash(folder / name) == checksums[name] for name in there):
        raise UserError(
            f"{folder} already has another {there[0]}, which would be lost. Name a new folder."
        )


def _checksums(session: requests.Session, url: str, is_required: bool) -> dict[str, str]:
    response, content = _get(session, url)
    if response.status_code == HTTPStatus.NOT_FOUND and not is_required:
        return {}
    _require_data(response)
    lines = (line.split(maxsplit=1) for line in content.decode(errors="replace").splitlines())
    return {line[1].strip(): line[0] for line in lines if len(line) == 2}


def _retrieve(
    session: requests.Session, url: str, path: Path, checksum: str | None, progress: Progress
) -> None:
    def downloader(url: str, target: str, _: object) -> None:
        part = path.with_name(f".{path.name}.part")
        _retried(partial(_download, session, url, part, progress))
        part.replace(target)

    try:
        pooch.retrieve(url, checksum, path.name, path.parent, downloader=downloader)
    except requests.RequestException:
        raise
    except ValueError:
        raise _mismatch(url) from None


def _retrieve_records(
    session: requests.Session, url: str, folder: Path, checksums: dict[str, str], progress: Progress
) -> None:
    """The folder gets its name only when it is whole, so no part is taken for the data set."""
    if folder.exists():
        return
    response, index = _get(session, url)
    response.raise_for_status()
    if not (names := sorted({*re.findall(r'href="(\w+\.psv)"', index.decode(errors="replace"))})):
        raise UserError(f"{url} lists no records. It may be a login page.")
    part = folder.with_name(f".{folder.name}.part")
    part.mkdir(parents=True, exist_ok=True)

    def retrieve(name: str) -> None:
        if not (part / name).exists():
            response, content = _get(session, url + name)
            _require_data(response)
            if name in checksums and hashlib.sha256(content).hexdigest() != checksums[name]:
                raise _mismatch(url + name)
            with replacing(part / name) as draft:
                draft.write_bytes(content)

    with ThreadPoolExecutor(4) as threads:
        try:
            for n_done, _ in enumerate(threads.map(retrieve, names)):
                progress(n_done / len(names))
        finally:
            threads.shutdown(cancel_futures=True)
    part.rename(folder)


def _get(session: requests.Session, url: str) -> tuple[requests.Response, bytes]:
    def attempt() -> tuple[requests.Response, bytes]:
        with session.get(url, stream=True, timeout=_PATIENCE_SECONDS) as response:
            return response, response.raw.read(decode_content=True)

    return _retried(attempt)


def _download(session: requests.Session, url: str, part: Path, progress: Progress) -> None:
    """Pooch's own downloader starts afresh each time. This one goes on from an earlier part."""
    start = part.stat().st_size if part.exists() else 0
    headers = {"Range": f"bytes={start}-", "Accept-Encoding": "identity"}
    with session.get(url, headers=headers, stream=True, timeout=_PATIENCE_SECONDS) as response:
        if response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE and start:
            part.unlink()
            return _download(session, url, part, progress)
        _require_data(response)
        is_resumed = response.status_code == HTTPStatus.PARTIAL_CONTENT
        with part.open("ab" if is_resumed else "wb") as file:
            size = file.tell() + int(response.headers.get("Content-Length", 0))
            for chunk in response.raw.stream(2**16, decode_content=False):
                file.write(chunk)
                progress(file.tell() / max(size, file.tell()))
    return None


def _retried(attempt: Callable[[], _Result]) -> _Result:
    """The session retries only until an answer begins. This retries one that is cut short."""
    retry = RETRY
    while True:
        try:
            return attempt()
        except _CUT_SHORT as error:
            retry = retry.increment("GET", error=error)
            retry.sleep()


def _mismatch(url: str) -> UserError:
    return UserError(
        f"{url} does not match its published checksum, and was discarded. Run this again."
    )


def _require_data(response: requests.Response) -> None:
    response.raise_for_status()
    if response.headers.get("Content-Type", "").startswith("text/html"):
        raise UserError(f"{response.url} gave a web page, probably a login page, and no data.")
