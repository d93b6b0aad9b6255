"""What Dagster loads, for `earlyward ui` and `dagster dev` alike."""

from pipelines.assets.graph import definitions_for
from pipelines.storage.workspace import default_root

defs = definitions_for(default_root().resolve())
