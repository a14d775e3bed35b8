"""Gradient boosting on histograms of binned columns."""
