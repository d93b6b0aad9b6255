"""Test a trained model on another site's stays, and recalibrate it there."""
