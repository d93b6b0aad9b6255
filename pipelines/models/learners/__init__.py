"""The algorithms that a calibrated model is made of. Each gives log-odds."""
