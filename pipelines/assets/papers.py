"""The papers' experiments. Only their own jobs run them, and Materialize all does not."""

from pathlib import Path

import dagster as dg

from pipelines.assets.resources import plain_failures
from pipelines.reproduction.run import PAPERS
from pipelines.runtime.files import write_text

_EXPERIMENTS = {
    "earliest": {
        "archive_sweep": "Each model and setting on the named UCR files, if any.",
        "simple_signal_sweep": "Each model and setting on each distribution of SimpleSignal.",
    },
    "calchas": {
        "waveform_accuracy": "Each method's accuracy at each variance of the noise.",
        "waveform_novelty": "How well a class that training never saw is found.",
    },
}


def _specs(paper: str) -> list[dg.AssetSpec]:
    report = f"{paper}_paper_report"
    described = {**_EXPERIMENTS[paper], report: "The paper's figures, and a verdict on each claim."}
    return [
        dg.AssetSpec(
            name,
            description=f"{text} Launch the job reproduce_{paper} to make it.",
            group_name=f"{paper}_paper",
            deps=_EXPERIMENTS[paper] if name == report else (),
        )
        for name, text in described.items()
    ]


def _job(paper: str) -> dg.JobDefinition:
    @dg.op(name=f"{paper}_experiments", required_resource_keys={"settings", "launcher"})
    def experiments(context: dg.OpExecutionContext) -> None:
        settings = context.resources.settings
        with plain_failures(f"Reproduce {paper}"):
            data, display = list(map(Path, settings.data)), context.resources.launcher.display
            path = settings.open_workspace().reproduction(paper)
            write_text(path, PAPERS[paper](data, settings.quick, display))
        for spec in _specs(paper):
            metadata = {"report": dg.MetadataValue.path(path)}
            context.log_event(dg.AssetMaterialization(spec.key, metadata=metadata))

    @dg.job(name=f"reproduce_{paper}", description=f"The experiments of the {paper.upper()} paper.")
    def job() -> None:
        experiments()

    return job


paper_assets = [spec for paper in PAPERS for spec in _specs(paper)]
paper_jobs = [_job(paper) for paper in PAPERS]
