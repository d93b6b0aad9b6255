"""Training and external validation, with progress bars and warnings.

Each function imports its libraries when it is called, so that importing the API stays quick.
"""

import warnings
from pathlib import Path
from typing import Any

from pipelines.config.names import checked_name
from pipelines.decisions.deployed import DeployedModel
from pipelines.notebook.display import BarDisplay
from pipelines.notebook.sources import AnySource, address_to_keep, settings_to_keep
from pipelines.runtime.errors import UserError
from pipelines.runtime.files import digest
from pipelines.serving.new_source import NewSource
from pipelines.storage.outputs import check_folder
from pipelines.storage.publication import Headline
from pipelines.storage.workspace import Workspace


def run(
    workspace: Workspace,
    name: str,
    source: AnySource | None,
    settings: dict[str, Any],
    is_quick: bool,
    is_forced: bool,
) -> None:
    from pipelines.console.studies import Orders, carry_out
    from pipelines.studies.planning import plan_studies
    from pipelines.studies.run import Run

    flags, password = {key: each for key, each in settings.items() if each is not None}, None
    if isinstance(training := flags.get("training"), dict):
        _require_names(training.get("models", []))
    if "mapping" in flags:
        flags["mapping"] = str(Path(flags["mapping"]).expanduser().resolve())
    if source is not None:
        address = address_to_keep(source, workspace.study_folder(checked_name(name)) / "frames")
        flags, password = {"sources": None, "source": address.source} | flags, address.password
    elif isinstance(flags.get("sources"), dict):
        frames = workspace.study_folder(checked_name(name)) / "frames"
        kept = {
            key: settings_to_keep(each, frames / digest(key))
            for key, each in flags["sources"].items()
        }
        flags |= {"source": None, "sources": kept}
    plans = plan_studies(workspace, name, flags, password)
    if name not in plans:
        raise UserError("The source has several tasks. Name one as `task`.")
    orders = Orders(is_quick=is_quick, is_forced=is_forced, password=password)
    carry_out(Run(workspace, name, is_quick), plans[name], orders, BarDisplay())


def evaluate(model: DeployedModel, new: NewSource, task: str | None, folder: Path) -> Headline:
    from pipelines.external_validation.output import write_evaluation
    from pipelines.external_validation.site import evaluate_on, read_site

    check_folder(folder, "evaluate", new.inputs(model))
    site = read_site(model, new, BarDisplay(), task)
    for note in site.warnings:
        warnings.warn(note, stacklevel=3)
    return write_evaluation(folder, site, *evaluate_on(site, model.study.task, BarDisplay()))


def _require_names(models: Any) -> None:
    if not (isinstance(models, list) and all(isinstance(each, str) for each in models)):
        raise UserError(
            'A study is kept as text, so list each model as "module:factory". In a notebook, '
            'define a function that returns the classifier, and name it as "__main__:function".'
        )
