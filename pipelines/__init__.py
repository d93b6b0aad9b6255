"""The pipeline from raw clinical records to trained early classifiers and their report.

Its interface is the `earlyward` command, `pipelines.api` and `pipelines.definitions`.
"""
