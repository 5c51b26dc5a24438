"""Several quantities at once: constraints, and the trade-off between two.

Both rest on one fact (Altman, 1999). What policies can total from the start is a polytope, the image of their
occupation measures. Its vertices are deterministic policies, each optimal for some weighted sum of the quantities.
"""
