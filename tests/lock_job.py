"""A job that tells whether its study is held. Dagster has to be able to import it."""

import dagster as dg

from pipelines.assets.liveness import executor_for, launcher
from pipelines.assets.resources import Settings
from pipelines.runtime.errors import UserError
from pipelines.storage.workspace import Workspace, default_root


@dg.op
def is_refused() -> bool:
    try:
        with Workspace.open(default_root()).reserve("ward"):
            return False
    except UserError:
        return True


@dg.op(required_resource_keys={"launcher"})
def as_a_studys_step() -> None:
    """It would wait for ever if its run's own lock kept it out."""


def probe():
    root = default_root()
    return dg.GraphDefinition("probe", node_defs=[is_refused, as_a_studys_step]).to_job(
        resource_defs={"settings": Settings(workspace=str(root)), "launcher": launcher},
        executor_def=executor_for(root),
    )
