"""Figures and pages from computed results. They show aggregates only."""
