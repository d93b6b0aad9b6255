"""From the imputed series to trained models: an asset for each family that any protocol trains."""

import dagster as dg

from pipelines.assets.step import Metadata, Step, study_asset
from pipelines.config.protocol import protocol_named, protocol_names
from pipelines.features.dataset import Dataset
from pipelines.models.device import require_device
from pipelines.models.family import Family, built_in_families, families_of, trained_families
from pipelines.models.fitting import Trained, train
from pipelines.studies.caching import features_folder
from pipelines.studies.steps.own_models import OwnModels, own_versions, require_storable, train_own
from pipelines.studies.steps.record_findings import require_validated


def _training_asset(name: str, namesakes: list[Family]) -> dg.AssetsDefinition:
    def fit(step: Step, imputed_series: Dataset, **more: Trained) -> tuple[Trained, Metadata]:
        study, family = step.study, trained_families(step.study).get(name)
        if family is None:
            return Trained([]), {"skipped": "This study does not train it."}
        require_validated(step.run)
        require_storable(study, step.run.workspace.root)
        require_device(study.training.device)
        sweep = family.sweep(study.training, study.hours)
        base_models = [more[each] for each in family.builds_on]
        trained = step.cache.make(
            train,
            family.model,
            dict(family.learners),
            sweep,
            imputed_series,
            study.seed,
            *base_models,
            progress=step.progress,
            features=features_folder(step.run),
        )
        return trained, {"models": len(trained.models), "quick": step.run.is_quick}

    return study_asset(
        f"Train {namesakes[0].title}",
        "models",
        "python",
        name,
        " Under another protocol: ".join(dict.fromkeys(each.description for each in namesakes)),
        more_inputs={base: Trained for each in namesakes for base in each.builds_on},
        is_shown=lambda study: name in trained_families(study),
    )(fit)


@study_asset(
    "Train your own models",
    "models",
    "scikitlearn",
    is_shown=lambda study: bool(study.training.models),
)
def own_models(step: Step, imputed_series: Dataset) -> tuple[OwnModels, Metadata]:
    """The classifiers and networks that the study names in `training.models`."""
    require_validated(step.run)
    study, root = step.study, step.run.workspace.root
    require_storable(study, root)
    plans = [
        (name, family.model, dict(family.learners), family.sweep(study.training, study.hours))
        for name, family in families_of(study).items()
        if name in study.training.own_models
    ]
    used = plans, own_versions(study, root), imputed_series, study.seed
    found = step.cache.make(
        train_own, *used, workspace=root, progress=step.progress, features=features_folder(step.run)
    )
    return found, {"models": ", ".join(found.trained) or "none"}


_FAMILIES: dict[str, list[Family]] = {}
for _protocol in reversed(protocol_names()):
    for _family in built_in_families(protocol_named(_protocol)).values():
        _FAMILIES.setdefault(_family.name, []).append(_family)

trained_models = [_training_asset(*each) for each in _FAMILIES.items()]
TRAINED = dict.fromkeys(_FAMILIES, Trained)
