"""Errors, compilation and threads."""
