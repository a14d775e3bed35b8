"""Cross-validated search that does common work once."""
