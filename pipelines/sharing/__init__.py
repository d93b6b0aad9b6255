"""A study's results in forms that other people and tools can use."""
