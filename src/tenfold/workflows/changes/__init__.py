"""The steps of `drift`: count new rows, test them against the training rows, say what changed."""
