"""The textbook's methods, one to a page, with no budgets and no tuning.

Each yields its steps and prints nothing, so `solve`, `trace` and the pictures run the same code, and the caller
decides when to stop. They compute in the number type of the values that they are given: floats, fractions or formulas.
Section numbers are those of Puterman, Markov Decision Processes (1994).
"""
