"""Plain records of what a workflow found."""
