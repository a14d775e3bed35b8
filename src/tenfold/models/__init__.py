"""The learners: one module or folder for each family."""
