"""The objects that `pipelines.api` returns: a study's results, and a trained model."""
