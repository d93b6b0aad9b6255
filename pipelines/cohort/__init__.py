"""Who is in a study, from when and in which split, and their hourly values."""
