"""What every layer needs while it runs: errors, progress, files and worker processes."""
