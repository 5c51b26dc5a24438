"""More digits than floats have."""
