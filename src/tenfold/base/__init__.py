"""What every estimator builds on: input checks, shared work and saved state."""
