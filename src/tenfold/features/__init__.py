"""From tables and text to matrices."""
