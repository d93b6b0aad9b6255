"""Turn an export into a hospital's own two tables, as its mapping says."""
