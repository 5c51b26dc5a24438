"""Formulas as numbers: rational functions, and their roots."""
