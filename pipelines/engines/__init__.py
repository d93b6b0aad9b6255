"""One SQL text, run on an engine."""
