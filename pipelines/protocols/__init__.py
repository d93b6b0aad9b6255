"""What differs between thesis, clinical and alarm studies: rows, targets and decision rules."""
