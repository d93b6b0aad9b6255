"""Models that follow a stay hour by hour, and give the risk that its outcome begins soon."""
