"""Great Expectations suites on the source tables, the cohort and the series."""
