"""What Python is given back: a study's results as data frames, and a model that can be called."""
