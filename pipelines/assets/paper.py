"""What the assets that reproduce a paper share."""

from collections.abc import Callable, Sequence
from pathlib import Path

import dagster as dg

from pipelines.assets.step import Metadata, Settings, running
from pipelines.progress import Display, Progress
from pipelines.reproduction.notebook import Notebook

Experiment = Callable[[Notebook, Progress], Metadata]


def paper_asset(
    paper: str, title: str, deps: Sequence[dg.AssetsDefinition] = ()
) -> Callable[[Experiment], dg.AssetsDefinition]:
    """Make an asset of a function that returns its metadata."""

    def decorate(experiment: Experiment) -> dg.AssetsDefinition:
        @dg.asset(
            name=experiment.__name__,
            description=" ".join((experiment.__doc__ or "").split()),
            group_name=f"{paper}_paper",
            deps=deps,
        )
        def asset(
            settings: Settings, display: dg.ResourceParam[Display], turn: dg.ResourceParam[None]
        ) -> dg.MaterializeResult:
            with running(title, display) as progress:
                data = tuple(map(Path, settings.data))
                notebook = Notebook(settings.open_workspace(), paper, settings.quick, data)
                return dg.MaterializeResult(metadata=experiment(notebook, progress))

        return asset

    return decorate
