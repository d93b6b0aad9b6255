"""What a study can say: its settings, and the variables, tasks and protocols to choose from."""
