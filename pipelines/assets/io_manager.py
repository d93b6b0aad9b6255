"""Each asset's value is stored in its study's folder, and reaches the next asset from there."""

from typing import Any

import dagster as dg

from pipelines.assets.dagster_internals import drop_held_outputs
from pipelines.assets.resources import Settings, plain_failures
from pipelines.storage.values import Lineage
from pipelines.studies.caching import load_current

LINEAGE, IS_REUSED = "made from", "reused"


class StudyIOManager(dg.IOManager):
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def handle_output(self, context: dg.OutputContext, value: object) -> None:
        if not context.has_asset_key or not context.has_partition_key:
            return
        metadata: Any = context.output_metadata
        with plain_failures("Store the result"):
            self._settings.run(context.partition_key).values.save(
                context.asset_key.path[-1],
                value,
                Lineage(**metadata[LINEAGE].value),
                is_new=not metadata[IS_REUSED].value,
            )
        drop_held_outputs(context)

    def load_input(self, context: dg.InputContext) -> object:
        with plain_failures("Load an input"):
            run = self._settings.run(context.partition_key)
            return load_current(run, context.asset_key.path[-1], context.dagster_type.typing_type)


@dg.io_manager(required_resource_keys={"settings"})
def study_io_manager(context: dg.InitResourceContext) -> StudyIOManager:
    return StudyIOManager(context.resources.settings)
