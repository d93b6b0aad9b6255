"""Whether a study's published results still stand, so that a run would change nothing."""

from pipelines.config.address import Address
from pipelines.config.study import Study
from pipelines.extraction.request import Request, address_of
from pipelines.runtime.code import whole_version
from pipelines.runtime.errors import UserError, explain
from pipelines.runtime.files import digest
from pipelines.sources.recognition import open_source
from pipelines.steps.run import Run

UP_TO_DATE = "The study is up to date: its data, settings and code are unchanged."


def source_state(run: Run, password: str | None = None) -> str:
    """It reads no table."""
    source = open_source(address_of(run.study, password), run.workspace.root)
    return Request.of(run.study, source).state(source)


def other_states(run: Run) -> list[str]:
    """Of the sources in `validate_on`. One that cannot be opened stops nothing."""
    states = []
    for address in map(Address, run.study.validate_on):
        try:
            source = open_source(address, run.workspace.root)
            states.append(Request.of(run.study, source).state(source))
        except (UserError, OSError) as error:
            states.append(explain(error))
    return states


def study_state(run: Run, of_source: str) -> str:
    settings = run.study.model_dump(exclude=Study.OF_OPERATION)
    own = None
    if run.study.training.models:
        from pipelines.steps.own_models import own_versions  # It loads the user's libraries.

        own = own_versions(run.study, run.workspace.root)
    return digest(of_source, other_states(run), own, settings, run.is_quick, whole_version())


def is_up_to_date(run: Run, password: str | None = None) -> bool:
    label = run.publication.label
    return bool(
        label.state
        and all(map(run.publication.has, label.files))
        and run.registry.read().kept
        and label.state == study_state(run, source_state(run, password))
    )
