"""From a table to the rows that are learned from and tested on."""
