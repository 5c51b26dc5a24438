"""Guarded commands: the one form that PRISM and JANI models are read into, and the models that are built from it."""
