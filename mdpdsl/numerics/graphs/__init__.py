"""What the graph of a process decides, whatever its numbers are."""
