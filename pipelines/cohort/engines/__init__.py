"""The engines that run the SQL: DuckDB, PostgreSQL and Spark."""
