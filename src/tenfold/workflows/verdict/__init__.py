"""Scoring a model on rows that it has not seen, and saying how it did."""
