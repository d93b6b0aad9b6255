"""Files in: recognising a source, and reading it once into typed tables."""
