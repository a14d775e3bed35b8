"""From a table's typed columns to one matrix."""
