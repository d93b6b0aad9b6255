"""What Dagster loads, for `earlyward ui` and `dagster dev` alike."""

import sys

from pipelines.assets.graph import definitions_for
from pipelines.storage.workspace import default_root

if getattr(sys.modules["__main__"], "__file__", None) is None and "pyspark" not in sys.modules:
    # Great Expectations loads Spark Connect, which exits if it takes the process for a doctest,
    # as it does any that Dagster spawns.
    sys.modules.setdefault("pyspark.sql.connect", None)  # type: ignore[arg-type]

defs = definitions_for(default_root().resolve())
