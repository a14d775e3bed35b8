"""Nearest rows, in one order under every algorithm: by distance, then by row number."""
