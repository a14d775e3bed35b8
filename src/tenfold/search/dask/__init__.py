"""Searches on a Dask cluster, and over a Dask array."""
