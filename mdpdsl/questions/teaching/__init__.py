"""Setting an exercise: the question without its answer, and a variant of it for each student."""
