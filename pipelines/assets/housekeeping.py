"""The sensor that keeps the UI true to studies.toml."""

import dagster as dg

from pipelines.assets.liveness import close_dead_runs
from pipelines.assets.resources import STUDIES, Settings, plain_failures
from pipelines.runtime.errors import UserError
from pipelines.steps.planning import known_studies


@dg.sensor(default_status=dg.DefaultSensorStatus.RUNNING, minimum_interval_seconds=15)
def housekeeping(context: dg.SensorEvaluationContext, settings: Settings) -> dg.SkipReason:
    """Keeps a partition for each study in studies.toml, and fails while that file has a mistake.
    It also closes runs whose process died."""
    instance, name = context.instance, str(STUDIES.name)
    with plain_failures("Housekeeping"):
        workspace = settings.open_workspace()
        close_dead_runs(workspace, instance)
        studies, file = known_studies(workspace), workspace.studies()
        instance.add_dynamic_partitions(name, studies)
        # A mistyped heading can hide a study, so nothing is removed until the file can be read.
        if not file.unreadable:
            for deleted in set(instance.get_dynamic_partitions(name)) - set(studies):
                instance.delete_dynamic_partition(name, deleted)
        if mistakes := file.mistakes():
            raise UserError("\n".join(mistakes.values()))
    return dg.SkipReason("studies.toml has no mistake.")
