"""A fitted model to and from its file."""
