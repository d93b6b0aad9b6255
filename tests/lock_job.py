"""A job that tells whether its study is held. Dagster has to be able to import it."""

import dagster as dg

from pipelines.assets.liveness import executor_for
from pipelines.runtime.errors import UserError
from pipelines.storage.workspace import Workspace, default_root


@dg.op
def is_refused() -> bool:
    try:
        with Workspace.open(default_root()).reserve("ward"):
            return False
    except UserError:
        return True


def probe():
    return dg.GraphDefinition("probe", node_defs=[is_refused]).to_job(
        executor_def=executor_for(default_root())
    )
