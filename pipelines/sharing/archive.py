"""One archive of a study that may leave the hospital. Only what is listed here goes into it."""

import csv
import platform
import re
import tomllib
import zipfile
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import Any

import sqlglot
import tomlkit
from sqlglot import exp

from pipelines.config.address import MAPPING_FILE, SYNTHETIC
from pipelines.config.names import plain_name
from pipelines.config.study import Study
from pipelines.runtime.errors import UserError
from pipelines.runtime.files import replacing
from pipelines.serving.for_sharing import shared_cohort
from pipelines.storage.model_file import read_facts
from pipelines.storage.outputs import SHARE_COMMENT, Inputs, check_file
from pipelines.storage.publication import REPORT, VALIDATION_PAGE, Publication
from pipelines.storage.versions import MODEL, Registry
from pipelines.storage.workspace import FORMAT

_RESULTS = (
    REPORT, VALIDATION_PAGE, "summary.csv", "tables/*.csv", "figures/*.svg", "figures/*.pdf",
)  # fmt: skip
_SETTINGS = {
    "task", "protocol", "source_label", "engine", "hours", "horizon", "repeats", "seed", "split",
    "test_on", "min_age", "min_cell", "variables", "units", "use_treatments", "not_leaks",
    "count_resistant_cultures", "count_screening_swabs", "date_order", "decimal_mark",
    "source_timezone", "training", "alarm", "follow_up_days", "subgroups", "concepts",
}  # fmt: skip
_IDS = {"stay_id", "subject_id", "hadm_id", "icustay_id", "event_id"}
_FIRST_SAFE_FORMAT = 3
"""The pages that were written with an older model let small counts be worked out."""
_WITHHELD = "withheld"
_FINGERPRINT = re.compile(r"<code>[0-9a-f]{12,}</code>")
"""Someone who has the data could confirm by it that a study used them."""
_README = """\
The study {name}, model version {number}, packed by `earlyward share`.

Open report.html first. validation.html says how the data were checked. summary.csv, tables/ and
figures/ hold the report's numbers and plots, and external/ the reports on other sources, if any.
No file holds a patient's row, id or date, or says where the data are kept.

To reproduce it, unpack the archive and run this in its folder, with Python {python}:

    pip install --constraint constraints.txt PATH/TO/EARLYWARD
    earlyward run --workspace . --study {name}{flags}

studies.toml has the settings, and constraints.txt the versions of the libraries. If the study has
its own label or mapping, they are in sql/labels/ and mapping.toml, without their comments. Where
they named a patient or a stay, they now say "withheld". The code of a classifier in training.models
is not included.
"""
_ADAPTED = """
This study holds an adapted model. To reproduce it, use `earlyward recalibrate` or `finetune` with
the original model in place of `earlyward run`.
"""


def write_archive(registry: Registry, path: Path) -> int:
    """Of the study's latest results. It returns the number of files."""
    check_file(path, "archive", Inputs(registry.workspace.root))
    with registry.workspace.reserve(registry.study_name):
        files = _contents(registry)
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.comment = SHARE_COMMENT
        for name, content in sorted(files.items()):
            entry = zipfile.ZipInfo(name)  # It has no date of its own.
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return len(files)


def _contents(registry: Registry) -> dict[str, bytes]:
    name, version = registry.study_name, registry.read().kept[-1]
    published, kept = Publication(registry.workspace.study_folder(name)), registry.folder(version)
    stored_format, model = read_facts(kept / MODEL)
    if not published.has(REPORT) or stored_format < _FIRST_SAFE_FORMAT:
        raise UserError(f"Study {name} has no report from this Earlyward. Run it again first.")
    files = dict(_results(published.folder))
    if (kept / VALIDATION_PAGE).exists():  # A later, failed run replaces the study's own.
        files[VALIDATION_PAGE] = (kept / VALIDATION_PAGE).read_bytes()
    for folder in kept.glob("external/*"):
        files |= {f"external/{folder.name}/{key}": each for key, each in _results(folder)}
    for page in [each for each in files if each.endswith(".html")]:
        files[page] = _FINGERPRINT.sub(_WITHHELD, files[page].decode()).encode()

    study, mapping = Study.model_validate(version.settings), model.get("mapping", "")
    flags = " --source PATH/TO/SOURCE" * (study.source != SYNTHETIC)
    flags += f" --mapping {MAPPING_FILE}" * bool(mapping)
    readme = _README.format(
        name=name, number=version.number, python=platform.python_version(), flags=flags
    )
    texts = {
        "README.txt": readme + _ADAPTED * bool(study.adapted_from),
        "studies.toml": _studies_file(name, study),
        "constraints.txt": _versions(files[REPORT].decode()),
    }
    for task, label in (study.first_of or {study.task: study.label}).items():
        texts |= {f"sql/labels/{task}.sql": shared_label(label)} if label else {}
    criteria = shared_cohort(study.cohort).criteria
    texts |= {each.sql: each.query for each in criteria if each.sql and each.query}
    if mapping:
        texts[MAPPING_FILE] = shared_mapping(mapping)
    return files | {key: text.encode() for key, text in texts.items()}


def _results(folder: Path) -> Iterator[tuple[str, bytes]]:
    for path in (path for pattern in _RESULTS for path in folder.glob(pattern)):
        content = path.read_bytes()
        if path.suffix == ".csv" and _IDS & {*next(csv.reader(content.decode().splitlines()), [])}:
            raise UserError(f"{path} has patients' ids, and no run wrote it. Move it elsewhere.")
        yield path.relative_to(folder).as_posix(), content


def _studies_file(name: str, study: Study) -> str:
    dumped = study.model_dump(mode="json", exclude_none=True)
    settings = {key: each for key, each in dumped.items() if key in _SETTINGS}
    settings["task"] = list(study.first_of) or study.task
    cohort = shared_cohort(study.cohort).as_written()
    settings |= {"cohort": cohort} if cohort else {}
    source = SYNTHETIC if study.source == SYNTHETIC else "PATH/TO/SOURCE"
    place: dict[str, Any] = {"source": source}
    if study.sources:
        pooled = dumped["sources"].items()
        place = {"sources": {k: _where_withheld(k, each) for k, each in pooled}}
    document = {"format": FORMAT, "studies": {name: place | settings}}
    return tomlkit.dumps(document | {"variables": dumped["own_variables"]})


def _where_withheld(name: str, source: dict[str, Any]) -> dict[str, Any]:
    places = {"path": f"PATH/TO/{name}", "mapping": f"PATH/TO/{name}/{MAPPING_FILE}"}
    return {key: places.get(key, each) for key, each in source.items() if key != "schema"}


def _versions(report: str) -> str:
    """Those that the report names are the ones that it was made with, even after an upgrade."""
    lines = []
    required = [each for each in metadata.requires("earlyward") or () if "extra ==" not in each]
    for name in "earlyward", *(re.split(r"[^\w-]", each)[0] for each in required):
        named = re.search(rf"[>,] ?{name} (\d+\.[\w.]*\w)", report)
        lines.append(f"{name}=={named[1] if named else metadata.version(name).partition('+')[0]}\n")
    return "".join(lines)


def shared_label(sql: str) -> str:
    """Without comments, and without the ids of any stays that it picks out."""
    statements = [each for each in sqlglot.parse(sql, "duckdb") if each]
    for test in (test for each in statements for test in each.find_all(exp.Predicate)):
        sides = [each for each in test.iter_expressions() if not isinstance(each, exp.Subquery)]
        if any(column.name.lower() in _IDS for s in sides for column in s.find_all(exp.Column)):
            listed = [*sides, *test.find_all(exp.Values)]
            for literal in [each for side in listed for each in side.find_all(exp.Literal)]:
                literal.replace(exp.Literal.string(_WITHHELD))
    return ";\n".join(each.sql("duckdb", pretty=True, comments=False) for each in statements) + "\n"


def shared_mapping(text: str) -> str:
    """Without comments, folders outside the source, or the ids of any patients that it keeps."""

    def cleaned(part: Any) -> Any:
        if isinstance(part, list):
            return list(map(cleaned, part))
        if not (isinstance(part, dict) and isinstance(table := part.get("table"), str)):
            return part
        part = {key: cleaned(each) for key, each in part.items()}
        if table.startswith("/") or ".." in Path(table).parts:
            part["table"] = Path(table).name
        ids = {plain_name(str(part.get(key, key))) for key in _IDS}
        for column in part.get("where", {}):
            if plain_name(column) in ids:
                part["where"][column] = _WITHHELD
        return part

    return tomlkit.dumps({key: cleaned(each) for key, each in tomllib.loads(text).items()})
