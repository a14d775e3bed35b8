"""The kinds of column: how each is recognised, read, spelled, measured and summarised."""
