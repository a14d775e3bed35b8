"""From a file or frame to a typed table, and back to a file."""
