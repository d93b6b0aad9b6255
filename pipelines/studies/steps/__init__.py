"""A study's steps as plain functions, each of which an asset calls."""
