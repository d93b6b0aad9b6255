"""Training every model of a study, and storing them."""
