"""A trial's own copy of its model, and of the user's code that the model runs."""

import inspect
import pkgutil
import shutil
from contextlib import suppress

from pipelines.decisions.deployed import DeployedModel
from pipelines.runtime.files import replacing
from pipelines.runtime.imports import importable
from pipelines.storage.model_file import model_bytes, read_model
from pipelines.storage.trial import Trial

_CODE = "code"


def keep_model(trial: Trial, model: DeployedModel) -> None:
    """A module that is one file is copied, so that editing it to retrain changes no trial."""
    for module in {name.partition(":")[0] for name in model.plug_ins} - {"__main__"}:
        loaded = pkgutil.resolve_name(module)
        if "." not in module and not hasattr(loaded, "__path__"):
            with suppress(TypeError), replacing(trial.folder / _CODE / f"{module}.py") as draft:
                shutil.copyfile(inspect.getfile(loaded), draft)
    with replacing(trial.model_file) as draft:
        draft.write_bytes(model_bytes(model.without_stays()))


def fixed_model(trial: Trial) -> DeployedModel:
    with importable(trial.folder / _CODE):
        return read_model(trial.model_file, trial.workspace.root)
