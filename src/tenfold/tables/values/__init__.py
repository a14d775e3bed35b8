"""From cells to values of one kind."""
