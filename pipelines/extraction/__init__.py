"""Run the files in `sql/` on a source, with one text for DuckDB, PostgreSQL and Spark."""
