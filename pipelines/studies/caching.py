"""Do a step only if something that it uses has changed."""

import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePath
from typing import Any, TypeVar

import pandas as pd
from pydantic_core import to_jsonable_python

from pipelines.cohort.hourly import Hourly
from pipelines.cohort.request import Request
from pipelines.cohort.stored_results import StoredResults
from pipelines.config.study import Study
from pipelines.runtime.batches import Batches
from pipelines.runtime.code import version_of, whole_version
from pipelines.runtime.errors import UserError
from pipelines.runtime.files import digest
from pipelines.sources.source import Source
from pipelines.storage.values import Lineage
from pipelines.studies.freshness import step_modules
from pipelines.studies.run import Run
from pipelines.validation.findings import STAGES

T = TypeVar("T")
_FEATURES = "assets/features"


@dataclass
class StepCache:
    """Of one asset, whose `inputs` are the values of others."""

    run: Run
    name: str
    inputs: Mapping[str, object]
    is_forced: bool = False
    uses_models: bool = False
    key: str = ""
    is_reused: bool = False

    def make(self, function: Callable[..., T], *used: object, **aids: object) -> T:
        """The stored value, if it came from the same call to the same code and libraries.

        The positional arguments are all that the result may depend on.
        """
        code = version_of(step_modules(self.run, [function, used, aids]))
        self.key = digest(code, self._version(function), self._version(used))
        record = self.run.values.record(self.name)
        self.is_reused = bool(record and record.lineage.key == self.key and not self.is_forced)
        if self.is_reused:
            return self.run.values.load(self.name, function.__annotations__["return"])
        return function(*used, **aids)

    @property
    def lineage(self) -> Lineage:
        inputs = {name: self.run.values.version(name) for name in self.inputs}
        settings = _stamps(self.run)[self.uses_models]
        return Lineage(key=self.key, settings=settings, inputs=inputs, code=whole_version())

    @property
    def has_current_inputs(self) -> bool:
        """Whether every earlier step and check has been run, or skipped, by the present code."""
        names, code = [*self.inputs, *(f"{stage}_findings" for stage in STAGES)], whole_version()
        return all(is_current(self.run, name, code) for name in names)

    def _version(self, part: Any) -> object:
        for name, value in self.inputs.items():
            if part is value:
                return self.run.values.version(name)
            if isinstance(value, Hourly) and part is value.values:  # Too long to hash again.
                return self.run.values.version(name), "values"
        if isinstance(part, tuple | list | Batches):
            return [self._version(each) for each in part]
        if isinstance(part, dict):
            return {key: self._version(each) for key, each in part.items()}
        if isinstance(part, pd.DataFrame):
            return digest(pd.util.hash_pandas_object(part, index=False).to_numpy().tobytes())
        if callable(part):
            return part.__module__, part.__qualname__
        return str(part) if isinstance(part, PurePath) else to_jsonable_python(part)


def is_current(run: Run, name: str, code: str | None = None) -> bool:
    """Whether it was made under the study's present settings, from inputs that still stand."""
    stamps, version = _stamps(run), cache(run.values.version)

    @cache
    def stands(name: str) -> bool:
        record = run.values.record(name)
        if record is None or record.lineage.settings not in stamps:
            return False
        if code not in (None, record.lineage.code):
            return False
        return all(version(k) == v and stands(k) for k, v in record.lineage.inputs.items())

    return stands(name)


def load_current(run: Run, name: str, kind: type[T]) -> T:
    """An asset can be launched alone, and must not then mix old results with new settings."""
    if not is_current(run, name):
        raise UserError(
            f"Study {run.name} has no {name} for its present source and settings. "
            "Materialize the upstream assets too, with their checks."
        )
    return run.values.load(name, kind)


def features_folder(run: Run) -> Path:
    """Where families share the features of the present dataset, made by the present code."""
    return run.folder / _FEATURES / digest(run.values.version("imputed_series"), whole_version())


def remove_features(run: Run) -> None:
    """They are large, and of no use once every family is trained."""
    shutil.rmtree(run.folder / _FEATURES, ignore_errors=True)


def stored_results(
    run: Run, name: str, request: Request, source: Source, is_forced: bool
) -> StoredResults | None:
    """Only a study with criteria keeps them, since they take about as much room as its values."""
    folder, bare = run.folder / "assets/queries" / name, request.without_criteria
    if is_forced or not request.criteria:
        shutil.rmtree(folder, ignore_errors=True)
    if not request.criteria:
        return None
    return StoredResults(folder, digest(bare, bare.state(source), whole_version()))


def _stamps(run: Run) -> list[str]:
    """Of the settings that bear on the data, and of those that bear on models too."""
    ignored = Study.OF_OPERATION | Study.OF_MODELS, Study.OF_OPERATION
    features = run.study.training.features  # Alone of `training`, they are part of the data.
    return [digest(run.study.model_dump(exclude=each), features) for each in ignored]
