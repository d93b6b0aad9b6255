# Copied into each workspace's Dagster home. Without it, Dagster would send usage statistics.
telemetry:
  enabled: false

nux:
  enabled: false

# A study's training already uses every core, so runs launched in the UI take turns.
concurrency:
  runs:
    max_concurrent_runs: 1
