"""Cross-validation: plan what candidates can share, run it, and score them together."""
