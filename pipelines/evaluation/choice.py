"""Choose the study's one model, on validation stays."""

from collections.abc import Mapping, Sequence
from copy import deepcopy

import pandas as pd

from pipelines.dataset.series import Series
from pipelines.dataset.splits import VALIDATION
from pipelines.evaluation.scores import calls_of
from pipelines.study import Study
from pipelines.training.deployed import DeployedModel
from pipelines.training.families import FAMILIES, Candidate


def deploy(
    fitted: Mapping[str, Sequence[Candidate]],
    scores: pd.DataFrame,
    series: Series,
    study: Study,
    is_synthetic: bool,
) -> DeployedModel:
    validation = scores[(scores["repeat"] == 0) & (scores["split"] == VALIDATION)]
    name, setting = validation.sort_values("cost", kind="stable").iloc[0][["model", "setting"]]
    values, _ = series.inputs(0, VALIDATION)
    model = next(
        deepcopy(each.model)
        for each in fitted[name]
        if each.repeat == 0 and any(c.setting == setting for c in calls_of(each.model, values))
    )
    if setting.startswith("halt_step="):
        model.set_params(halt_step=int(setting.removeprefix("halt_step=")))
    study = study.model_copy(update={"source": "withheld", "database_schema": None})
    title, preparation = FAMILIES[name].title, series.preparation(0)
    return DeployedModel(
        name, title, setting, series.hours, preparation, study, is_synthetic, model
    )
