"""Predictions in, tables out. A table holds nothing about a group of too few patients."""
