"""The searches and validation functions of scikit-learn, on our engine."""
