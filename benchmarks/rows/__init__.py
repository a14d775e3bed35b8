"""One module for each family; each lists its `ROWS`."""
