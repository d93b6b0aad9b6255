"""Train the models that a study names in `training.models`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pipelines.config.study import Study
from pipelines.features.dataset import Dataset
from pipelines.models.fitting import Trained, train
from pipelines.models.model import Arguments, Learners, Model
from pipelines.models.own import NOT_STORABLE, built, makes_a_network, may_be_deployed
from pipelines.models.trust import always_trusted
from pipelines.runtime.errors import UserError
from pipelines.runtime.files import digest
from pipelines.runtime.imports import importable
from pipelines.runtime.plug_ins import source_of
from pipelines.runtime.progress import Progress, portion


@dataclass(frozen=True)
class OwnModels:
    trained: dict[str, Trained]


def require_storable(study: Study, workspace: Path) -> None:
    """Check that the user's classifiers can be stored, before any time is spent on training."""
    named, versions = study.training.own_models.items(), own_versions(study, workspace)
    with importable(workspace):
        for (name, factory), version in zip(named, versions, strict=True):
            if not _may_be_deployed(factory, version) and name == study.training.deploy:
                reason = NOT_STORABLE.removeprefix("was compared, and ")
                raise UserError(f"{name} {reason} Take it out of training.deploy.")


@cache
def _may_be_deployed(factory: str, version: str) -> bool:
    """Each step that trains asks, and one trial answers until the classifier is edited."""
    if not makes_a_network(factory):
        return may_be_deployed(factory)
    from pipelines.models.learners.own_network import checked_module  # It loads torch.

    checked_module(factory, n_features=40)
    return True


def own_versions(study: Study, workspace: Path) -> list[str]:
    """Each changes with its classifier's settings, and with the code of its factory's module."""
    versions = []
    with importable(workspace):
        for factory in study.training.models:
            if makes_a_network(factory):
                versions.append(digest(source_of(factory)))
                continue
            settings, code = built(factory).get_params(), source_of(factory)
            plain = {
                k: v if isinstance(v, str | float | int) else type(v) for k, v in settings.items()
            }
            versions.append(digest(type(built(factory)), plain, code, always_trusted()))
    return versions


def train_own(
    plans: Sequence[tuple[str, type[Model], Learners, list[Arguments]]],
    versions: list[str],
    dataset: Dataset,
    seed: int,
    *,
    workspace: Path,
    progress: Progress,
    features: Path | None = None,
) -> OwnModels:
    """In this process, where a notebook's classes are known. `versions` say when to redo it."""
    with importable(workspace):
        trained = {
            name: train(
                kind,
                learners,
                sweep,
                dataset,
                seed,
                progress=portion(progress, at, 1, len(plans)),
                features=features,
                is_here=True,
            )
            for at, (name, kind, learners, sweep) in enumerate(plans)
        }
    return OwnModels(trained)
