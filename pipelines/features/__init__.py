"""What is known of a stay at each hour, as numbers."""
