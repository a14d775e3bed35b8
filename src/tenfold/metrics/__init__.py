"""Scores: truth first, then prediction."""
