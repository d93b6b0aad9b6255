"""Features in, a calibrated risk for each hour out."""
