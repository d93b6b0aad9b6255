"""What lies in a workspace, and in which format."""
