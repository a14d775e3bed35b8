"""The parts of `compare`: two models on the same rows, the differences, and the words."""
