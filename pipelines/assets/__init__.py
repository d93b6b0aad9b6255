"""The only code that knows Dagster: thin assets, their checks, and running them."""
