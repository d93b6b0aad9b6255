"""What every asset of a study shares: its memory, its progress, and how it shows its results."""

import re
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, get_args, get_type_hints

import dagster as dg
import pandas as pd
from matplotlib.figure import Figure
from tabulate import tabulate

from pipelines.assets.io_manager import IS_REUSED, LINEAGE
from pipelines.assets.resources import STUDIES, Launcher, Settings, plain_failures
from pipelines.config.study import Study
from pipelines.reporting.canvas import data_uri
from pipelines.runtime.imports import importable
from pipelines.runtime.memory import give_back
from pipelines.runtime.progress import Progress, unwatched
from pipelines.studies.caching import StepCache
from pipelines.studies.run import Run

Metadata = dict[str, Any]
_PLOT_DPI = 70  # The UI shows a plot at its own size, in a column about 650 pixels wide.


@dataclass(frozen=True)
class Step:
    run: Run
    cache: StepCache
    launcher: Launcher
    progress: Progress
    run_id: str

    @property
    def study(self) -> Study:
        return self.run.study


def study_asset(
    title: str,
    group: str,
    kind: str,
    name: str | None = None,
    description: str | None = None,
    more_inputs: Mapping[str, type] = {},
    is_shown: Callable[[Study], bool] = lambda study: True,
) -> Callable[[Callable[..., tuple[Any, Metadata]]], dg.AssetsDefinition]:
    """Make an asset, partitioned by study, of a function that gives its value and metadata.

    The function's arguments after `step` are other assets, and their annotations are checked.
    """

    def decorate(function: Callable[..., tuple[Any, Metadata]]) -> dg.AssetsDefinition:
        hints, key = get_type_hints(function), name or function.__name__
        inputs = {k: v for k, v in hints.items() if k not in ("step", "return", "more")}

        @dg.asset(
            name=key,
            description=description or " ".join((function.__doc__ or "").split()),
            group_name=group,
            kinds={kind},
            ins={k: dg.AssetIn(dagster_type=v) for k, v in {**inputs, **more_inputs}.items()},
            dagster_type=get_args(hints["return"])[0],
            partitions_def=STUDIES,
            required_resource_keys={"settings", "launcher"},
        )
        def asset(context: dg.AssetExecutionContext, **values: Any) -> dg.Output:
            settings: Settings = context.resources.settings
            launcher: Launcher = context.resources.launcher
            give_back()
            with plain_failures(title):
                run = settings.run(context.partition_key)
                cache = StepCache(run, key, values, settings.force, group in ("models", "results"))
                shown = (
                    launcher.display.step(title) if is_shown(run.study) else nullcontext(unwatched)
                )
                has_own_code = run.study.training.models or run.study.training.features
                with (
                    shown as progress,
                    importable(run.workspace.root) if has_own_code else nullcontext(),
                ):
                    step = Step(run, cache, launcher, progress, context.run.run_id)
                    value, metadata = function(step, **values)
                lineage = cache.lineage
            metadata |= {LINEAGE: lineage.model_dump(), IS_REUSED: cache.is_reused}
            return dg.Output(value, metadata=metadata)

        return asset

    return decorate


def table(rows: pd.DataFrame) -> dg.MetadataValue:
    return dg.MetadataValue.md(markdown(rows))


def markdown(rows: pd.DataFrame) -> str:
    """Text is shown as it stands, even where it looks like a number or like Markdown."""
    cells = [list(map(_cell, row)) for row in rows.itertuples(index=False)]
    return tabulate(cells, list(map(_cell, rows.columns)), "github", disable_numparse=True)


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return re.sub(r"[\\|*`<\[]|(?<!\w)_", r"\\\g<0>", " ".join(value.split()))
    if pd.isna(value):
        return "–"
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    return f"{value:,.0f}" if value % 1 == 0 else f"{value:,.3f}"


def plot(figure: Figure, is_synthetic: bool) -> dg.MetadataValue:
    return dg.MetadataValue.md(f"![plot]({data_uri(figure, is_synthetic, _PLOT_DPI)})")
