"""Whether a study's published results still stand, so that a run would change nothing."""

from pipelines.build import Build
from pipelines.publication import PUBLIC_FILES
from pipelines.snapshot import last_snapshot, source_state
from pipelines.versions.registry import Registry
from pipelines.workspace import Workspace

UP_TO_DATE = "The study is up to date: its data, settings and code are unchanged."


def is_up_to_date(workspace: Workspace, name: str, is_quick: bool = False) -> bool:
    """It reads no table of the source."""
    study = workspace.study(name)
    snapshot = last_snapshot(workspace.builds(name), study)
    if snapshot is None:
        return False
    build = Build(workspace, name, study, snapshot, is_quick)
    return (
        build.publication.origin == build.trained_origin
        and all(map(build.publication.has, PUBLIC_FILES))
        and Registry(workspace, name).read().current is not None
        and snapshot.state == source_state(study, workspace)
    )
