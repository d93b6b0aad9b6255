"""The two papers' own experiments, as plain functions. They use no patient data."""
