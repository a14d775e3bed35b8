"""From bytes, or a frame, to cells."""
