"""A study in its workspace: what to run, and what is still up to date."""
