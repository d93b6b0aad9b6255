"""Risks in, calls or alerts out: stopping rules, thresholds and snoozing."""
