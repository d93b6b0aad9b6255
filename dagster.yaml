# Copied into each workspace's Dagster home. Without it, Dagster would send usage statistics.
telemetry:
  enabled: false

nux:
  enabled: false

# A study's training already uses every core, so runs launched in the UI take turns.
concurrency:
  runs:
    max_concurrent_runs: 1

# A run that dies before its first step would otherwise hold that one turn for ever.
run_monitoring:
  enabled: true
  start_timeout_seconds: 600

# Steps report through Dagster's event log. Capturing the terminal too would break progress bars.
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
