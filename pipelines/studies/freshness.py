"""Whether a step's stored value, or a study's published results, still stand."""

from collections.abc import Iterable, Iterator

from pipelines.cohort.request import Request
from pipelines.config import protocols
from pipelines.config.address import Address
from pipelines.config.study import Study
from pipelines.runtime.code import modules_used, whole_version
from pipelines.runtime.errors import UserError, explain
from pipelines.runtime.files import digest
from pipelines.sources.recognition import open_source
from pipelines.storage.values import Values
from pipelines.studies.planning import open_sources
from pipelines.studies.run import Run

UP_TO_DATE = "The study is up to date: its data, settings and code are unchanged."


def step_modules(run: Run, parts: Iterable[object]) -> set[str]:
    """The modules that a step can run, from its function and its arguments.

    A step that is given the study can also run what the protocol names. The protocol's report
    counts only for a step that can draw a page, so that an edit to it evaluates nothing again.
    """
    given = list(_flattened(parts))
    modules = modules_used(
        Values.__module__, *(each.__module__ for each in given if callable(each))
    )
    if not any(isinstance(each, Study | Run) for each in given):
        return modules
    named = run.study.protocol.modules(with_report="pipelines.reporting.report" in modules)
    return modules | modules_used(f"{protocols.__name__}.{run.study.protocol_name}", *named)


def _flattened(parts: Iterable[object]) -> Iterator[object]:
    for part in parts:
        if isinstance(part, dict):
            # The terminal and the UI show progress by different code, and must share their steps.
            yield from _flattened(each for key, each in part.items() if key != "progress")
        elif isinstance(part, tuple | list):
            yield from _flattened(part)
        else:
            yield part


def source_state(run: Run, password: str | None = None) -> str:
    """A value that changes when the source does, found without reading any table."""
    opened = sorted(open_sources(run.study, run.workspace.root, password).items())
    return "".join(request.state(source) for _, (source, request) in opened)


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
    if run.study.training.models or run.study.training.features:
        # They load the user's libraries.
        from pipelines.studies.steps.own_features import feature_sources
        from pipelines.studies.steps.own_models import own_versions

        own = [each(run.study, run.workspace.root) for each in (own_versions, feature_sources)]
    return digest(of_source, other_states(run), own, settings, run.is_quick, whole_version())


def is_up_to_date(run: Run, password: str | None = None) -> bool:
    label = run.publication.label
    return bool(
        label.state
        and all(map(run.publication.has, label.files))
        and run.registry.read().kept
        and label.state == study_state(run, source_state(run, password))
    )
