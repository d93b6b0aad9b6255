"""A study's steps as plain functions, which the assets, the command and the API share."""
