"""What runs when a user names a backend: the book's methods as they are, the tuned ones, and other people's solvers."""

from mdpdsl.numerics.problem import Step

__all__ = ["Step"]
