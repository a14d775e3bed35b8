"""The parts of `fit` and `evaluate`: split, check, tune, combine, assess and explain."""
