"""Use a trained model: predictions, explanations, the monitor and exports."""
