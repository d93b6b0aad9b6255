"""From SQL results to the arrays that models learn from."""
