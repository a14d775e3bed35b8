"""From training rows to the best model, by way of out-of-fold predictions."""
