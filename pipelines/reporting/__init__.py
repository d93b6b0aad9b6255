"""Pages and figures, drawn from tables. Nothing here computes a statistic."""
