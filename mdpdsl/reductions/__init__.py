"""From each criterion to problems with one fixed point, and back.

A reduction is a class. Making one applies it, its `problem` is the simpler problem, and its `lift` takes an answer to
that problem back to the original. One that has to solve something on the way is handed a `Solver`.
"""
