"""What the chosen model, and its simpler rivals, have learned."""
