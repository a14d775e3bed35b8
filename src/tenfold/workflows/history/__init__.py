"""What a model keeps of its fit: the options, and totals by which its rows are recognised."""
