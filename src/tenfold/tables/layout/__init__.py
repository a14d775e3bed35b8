"""Find the table among the rows and columns of a file."""
