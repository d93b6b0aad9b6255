"""The pipeline from raw clinical records to trained early classifiers and their report."""
