"""Every training of a study, and which one answers predictions."""
