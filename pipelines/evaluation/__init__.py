"""Metrics, and the comparisons drawn from them."""
