"""Where a command may write. Each asks here before it does any work.

An output is never a file of a source or of a workspace, and it replaces only what the same command
wrote. Links are followed, so a second name for such a file is refused too.
"""

import tomllib
import zipfile
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from safetensors import SafetensorError, safe_open

from pipelines.config.address import MAPPING_FILE, SYNTHETIC, Address, is_url
from pipelines.config.mapping import Mapping
from pipelines.runtime.errors import UserError
from pipelines.sources.recognition import source_kinds
from pipelines.storage.publication import REPORT
from pipelines.storage.workspace import Workspace

RECORD = ".earlyward-output"
"""In a folder of results, it lists the files that were written there."""
SHARE_COMMENT = b"earlyward share"

_DOWNLOADS = "downloads"
_OF_A_WORKSPACE = {
    "studies.toml", "studies", "sources", "dagster", "sql", "reproductions", "trials", _DOWNLOADS,
}  # fmt: skip
_OF_A_REPORT = REPORT, "summary.csv", "tables", "figures"
_FOLDERS = {
    "meds": ("labels.parquet", "predictions.parquet"),
    "evaluate": ("cohort.parquet", "scores.parquet", "predictions.parquet", *_OF_A_REPORT),
    "compare": _OF_A_REPORT,
}
"""What each command writes. No later one writes its first name, which tells whose a folder is."""
_PREDICTED = ["stay_id", "hour", "risk"]


@dataclass(frozen=True)
class Inputs:
    """What a command reads."""

    root: Path
    """If it is a workspace, its studies' sources count too."""
    address: Address | None = None
    mapping: str = ""
    """The text of a model's own mapping, by which `address` may be read."""

    def paths(self) -> set[Path]:
        """The mappings, and the files and folders that are tables or would be taken for one."""
        found = {*self._of(self.address, self.mapping)} if self.address else set()
        for address in self._studies_addresses():
            found |= {*self._of(address)}
        return {_folded(path.resolve()) for path in found}

    def _studies_addresses(self) -> Iterator[Address]:
        if not (workspace := Workspace(self.root)).studies_file.exists():
            return
        for settings in workspace.studies().settings.values():
            mapping, others = settings.get("mapping"), settings.get("validate_on")
            yield Address(str(settings.get("source", SYNTHETIC)), mapping=mapping and str(mapping))
            pooled = settings.get("sources")
            for each in pooled.values() if isinstance(pooled, dict) else ():
                own = each if isinstance(each, dict) else {"path": each}
                yield Address(
                    str(own.get("path")), mapping=own.get("mapping") and str(own["mapping"])
                )
            yield from (Address(str(each)) for each in (others if isinstance(others, list) else ()))

    def _of(self, address: Address, mapping: str = "") -> Iterator[Path]:
        if file := address.mapping_in(self.root):
            yield file
            with suppress(OSError, UnicodeDecodeError):  # Reading the source reports these.
                mapping = file.read_text(encoding="utf-8-sig")
        if address.source == SYNTHETIC or is_url(address.source):
            return
        folder = self.root / Path(address.source).expanduser()
        yield folder / MAPPING_FILE
        with suppress(ValueError):
            for part in Mapping.model_validate(tomllib.loads(mapping)).parts():
                yield folder / part.table.partition("#")[0]
        yield from _table_paths(folder)


def check_file(path: Path, kind: str, inputs: Inputs) -> None:
    """`kind` is predictions, page, model or archive."""
    endings, is_of_the_kind = _FILES[kind]
    if path.is_dir() or (endings and path.suffix.lower() not in endings):
        ending = f" that ends in {' or '.join(endings)}" * bool(endings)
        raise UserError(f"Cannot write to {path}. Name a file{ending}.")
    _refuse_protected([path], inputs)
    if path.exists() and not (path.is_file() and (not path.stat().st_size or is_of_the_kind(path))):
        raise UserError(f"{path} would be lost, and this command did not write it. Name another.")


def check_draft_mapping(path: Path, inputs: Inputs) -> None:
    """A draft is the one output that belongs in its source, and the user is meant to edit it."""
    if path.exists():
        raise UserError(f"{path} is there already, and may hold your edits. Name another file.")
    _refuse_protected([path], None if path.suffix == ".toml" else inputs)


def check_folder(folder: Path, command: str, inputs: Inputs) -> None:
    """`command` is evaluate, compare or meds."""
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file. Name a folder for the results.")
    names, earlier = _FOLDERS[command], written_in(folder)
    _refuse_protected([folder / name for name in (*names, *earlier)], inputs)
    files = [name for name in names if Path(name).suffix]
    if not earlier:  # Which tables and figures there will be is not known yet.
        inside = (path for name in names for path in (folder / name).glob("*"))
        files += [str(path.relative_to(folder)) for path in inside]
    check_replaceable(folder, files)


def check_replaceable(folder: Path, names: Collection[str]) -> None:
    """Refuse to write these files over another command's, or over the user's own."""
    earlier = written_in(folder)
    is_there = any((folder / name).exists() for name in earlier)
    if is_there and (other := _writer_of(earlier)) != _writer_of(names):
        raise UserError(f"{folder} holds the results of `earlyward {other}`. Name a new folder.")
    for name in names:
        if name not in earlier and (folder / name).exists():
            raise UserError(f"{folder} already has {name}, which would be lost. Name a new folder.")


def check_download(folder: Path, names: Collection[str]) -> None:
    """`fetch` may complete its own download, and must not mix one with another source's tables."""
    _refuse_protected([folder / name for name in names], None, spared=_DOWNLOADS)
    own = {folder / name for name in names}
    for path in _table_paths(folder) if folder.is_dir() else ():
        if path not in own and path.exists():
            raise UserError(f"{folder} holds another source's {path.name}. Name a new folder.")


def written_in(folder: Path) -> list[str]:
    if not (folder / RECORD).exists():
        return []
    paths = map(Path, (folder / RECORD).read_text(encoding="utf-8").splitlines())
    return [str(each) for each in paths if each.parts and not {"..", "/"} & {*each.parts}]


def _writer_of(names: Collection[str]) -> str | None:
    return next((command for command, own in _FOLDERS.items() if own[0] in names), None)


def _refuse_protected(paths: list[Path], inputs: Inputs | None, spared: str = "") -> None:
    tables = inputs.paths() if inputs else set()
    for path in paths:
        # As it was typed, where its folder really is, and where it leads if it is itself a link.
        typed = path.resolve() if ".." in path.parts else path.absolute()
        for place in typed, path.parent.resolve() / path.name, path.resolve():
            for part in place, *place.parents:
                is_named_so = part.name.lower() in _OF_A_WORKSPACE - {spared}
                if is_named_so and Workspace(part.parent).studies_file.exists():
                    raise UserError(
                        f"{path} is among the files of the workspace {part.parent}, which only "
                        "its studies change. Write somewhere else."
                    )
                if _folded(part) in tables:
                    raise UserError(
                        f"{path} would replace or join the source's tables. Write somewhere else."
                    )


def _table_paths(folder: Path) -> Iterator[Path]:
    """Every name under which a known table is, or could be, in this folder."""
    tables = [table for kind in source_kinds() for table in kind.tables]
    names, modules = {each.name for each in tables}, {n for each in tables for n in each.folders}
    for place in folder, *(each for each in _listed(folder) if each.name.lower() in modules):
        yield from (place / f"{name}{ending}" for name in names for ending in (".csv", ".parquet"))
        for path in _listed(place):
            if path.name.lower().partition(".")[0] not in names:
                continue
            if path.is_file() or any(path.rglob("*.parquet")):
                yield path


def _listed(folder: Path) -> list[Path]:
    try:
        return list(folder.iterdir())
    except OSError:  # A source that cannot be listed cannot be read either.
        return []


def _folded(path: Path) -> Path:
    """Tables are found in either letter case."""
    return Path(str(path).lower())


def _holds_predictions(path: Path) -> bool:
    if path.suffix.lower() == ".csv":
        with path.open("rb") as file:
            return file.readline(100).startswith(",".join(_PREDICTED).encode())
    try:
        return bool(pq.read_schema(path).names[:3] == _PREDICTED)
    except pa.ArrowInvalid:
        return False


def _is_a_stays_page(path: Path) -> bool:
    with path.open("rb") as file:
        return b"<title>One stay" in file.read(4096)


def _is_a_model(path: Path) -> bool:
    with suppress(SafetensorError), safe_open(path, framework="numpy") as file:
        return "facts" in (file.metadata() or {})
    return False


def _is_a_shared_archive(path: Path) -> bool:
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return archive.comment == SHARE_COMMENT
    return False


_FILES: dict[str, tuple[tuple[str, ...], Callable[[Path], bool]]] = {
    "predictions": ((".parquet", ".csv"), _holds_predictions),
    "page": ((".html",), _is_a_stays_page),
    "model": ((), _is_a_model),
    "archive": ((".zip",), _is_a_shared_archive),
}
"""The endings that each kind of file may have, and how an earlier one is recognised."""
