"""The sensor that keeps the UI true to studies.toml."""

import dagster as dg

from pipelines.assets.checks import ALL_CHECKS
from pipelines.assets.dagster_internals import keep_check_results
from pipelines.assets.liveness import close_dead_runs
from pipelines.assets.resources import STUDIES, Settings, plain_failures
from pipelines.studies.planning import known_studies


@dg.sensor(default_status=dg.DefaultSensorStatus.RUNNING, minimum_interval_seconds=15)
def housekeeping(context: dg.SensorEvaluationContext, settings: Settings) -> dg.SkipReason:
    """Keeps a partition for each study in studies.toml, and names any mistake in that file.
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
            # All studies share the checks, and a check's page shows its last result.
            checks = [key.name for each in ALL_CHECKS for key in each.check_keys]
            keep_check_results(instance, checks, studies)
        return dg.SkipReason(" ".join(file.mistakes().values()) or "studies.toml has no mistake.")


def notice_of(mistakes: str) -> dg.SensorDefinition:
    """It does nothing but stand in the list of automations, where a user looks for a schedule."""
    return dg.SensorDefinition(
        "MISTAKE_IN_STUDIES_TOML",
        evaluation_fn=lambda: dg.SkipReason(mistakes),
        description=mistakes,
    )
