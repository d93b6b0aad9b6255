"""A source that a trained model is given, and that leaves no copy behind."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pipelines.cohort.criteria import common_columns
from pipelines.cohort.reading import Reading
from pipelines.cohort.request import Request
from pipelines.config.address import Address
from pipelines.config.study import Study, parse_study
from pipelines.decisions.deployed import DeployedModel
from pipelines.runtime.errors import UserError
from pipelines.runtime.files import digest, write_text
from pipelines.runtime.progress import Progress
from pipelines.serving.stored_model import read_version
from pipelines.sources.formats.spelling import Spelling
from pipelines.sources.mapped.source import Mapped
from pipelines.sources.recognition import open_source
from pipelines.sources.source import Source
from pipelines.storage.model_file import read_model
from pipelines.storage.outputs import Inputs
from pipelines.storage.versions import Registry
from pipelines.storage.workspace import Workspace


@dataclass(frozen=True)
class NewSource:
    address: Address
    root: Path
    """A private folder, for typed copies of its files while they are read."""
    spelling: Spelling = field(default_factory=Spelling)
    units: Mapping[str, str] = field(default_factory=dict)
    label: str | None = None
    """What a report calls it, such as "Hospital B, 2023"."""

    @property
    def scratch(self) -> Path:
        (folder := self.root / "sources").mkdir(exist_ok=True)
        return folder

    def open(self, model: DeployedModel) -> Source:
        """By its own mapping, or else by the model's if that fits it."""
        if model.mapping and not self.address.mapping_in(self.root):
            write_text(
                kept := self.root / "sources" / f"{digest(model.mapping)}.toml", model.mapping
            )
            source = open_source(replace(self.address, mapping=str(kept)), self.root)
            if isinstance(source, Mapped) and source.place.has_its_stays():
                return source
        return open_source(self.address, self.root)

    def inputs(self, model: DeployedModel) -> Inputs:
        return Inputs(self.root, self.address, model.mapping)

    def adapt(self, request: Request, model: DeployedModel) -> Request:
        pinned, units = model.preparation.variables, dict(self.units)
        return replace(request, pinned=pinned, spelling=self.spelling, units=units, engine="duckdb")

    @contextmanager
    def reading(self, source: Source, request: Request, progress: Progress) -> Iterator[Reading]:
        with (
            TemporaryDirectory(".prediction", ".", self.scratch) as store,
            Reading(source, request, Path(store), progress) as reading,
        ):
            yield reading


def study_at(source: Source, study: Study, task: str | None) -> Study:
    """With the outcome under that source's own name, if given, and the subgroups that it has."""
    changes: dict[str, object] = {"task": task, "label": None, "first_of": {}} if task else {}
    if study.subgroups:
        columns = [*common_columns(source), *source.own_columns()]
        changes["subgroups"] = [name for name in study.subgroups if name in columns]
    return study.model_copy(update=changes)


def as_written(
    order: str | None, mark: str | None, zone: str | None, units: Mapping[str, str] | None
) -> dict[str, Any]:
    """The settings that say how a source is written, by their names in a study."""
    return {"date_order": order, "decimal_mark": mark, "source_timezone": zone, "units": units}


def settled(
    given: Mapping[str, Any], stored: Mapping[str, Any] = {}
) -> tuple[Spelling, dict[str, str]]:
    """How a source is written, and its units. What is not `given` is as `stored` for the study."""
    settings = {key: each or stored[key] for key, each in given.items() if each or key in stored}
    study = parse_study("source", {**settings, "task": "any"})
    return Spelling(study.date_order, study.decimal_mark, study.source_timezone), study.units


def is_file(model: str | Path) -> bool:
    """Whether it names an exported model, and not a study."""
    is_named_so = isinstance(model, Path) or "/" in model or model.endswith(".safetensors")
    return is_named_so or Path(model).is_file()


def find_model(model: str | Path, version: int | None, root: Path) -> DeployedModel:
    if not is_file(model):
        registry = Registry.of_trained(Workspace.existing(root), str(model))
        return read_version(registry.model_file(version), registry.workspace.root)
    if version is not None:
        raise UserError("An exported file holds one model. Leave out `version`.")
    if not (path := Path(model).expanduser()).is_file():
        raise UserError(f"There is no file {path}. Name an exported model, or a study.")
    return read_model(path)


@contextmanager
def model_and_source(
    model: str | Path | DeployedModel,
    version: int | None,
    root: Path,
    address: Address,
    written: Mapping[str, Any],
    label: str | None = None,
) -> Iterator[tuple[DeployedModel, NewSource]]:
    """An exported model needs no workspace."""
    label = parse_study("source", {"task": "any", "source_label": label}).source_label
    found = model if isinstance(model, DeployedModel) else find_model(model, version, root)
    if isinstance(model, DeployedModel) or is_file(model):
        with TemporaryDirectory(prefix="earlyward-") as folder:
            yield found, NewSource(address, Path(folder), *settled(written), label)
    else:
        workspace = Workspace.existing(root)
        stored = workspace.studies().settings.get(str(model), {})
        yield found, NewSource(address, workspace.root, *settled(written, stored), label)
