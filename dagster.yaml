# Copied into each workspace's Dagster home. Without it, Dagster would send usage statistics.
telemetry:
  enabled: false

nux:
  enabled: false

# A study's training already uses every core, so runs launched in the UI take turns.
concurrency:
  runs:
    max_concurrent_runs: 1

# Steps report through Dagster's event log. Capturing the terminal too would break progress bars.
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
