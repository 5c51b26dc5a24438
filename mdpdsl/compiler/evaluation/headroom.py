"""Raises the process's recursion limit and flint's precision, for as long as any thread evaluates a spec."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import Lock

import numpy as np
from flint import ctx

from mdpdsl.core.limits import MAX_HEIGHT

_PRECISION = 320  # bits of an irrational number
_FRAMES = 12 * MAX_HEIGHT  # passes over the tree are recursive, and the tree is no higher than its limit
# Once glibc has freed a block of this size, it reuses smaller ones. Until then it maps fresh pages for every array.
_HEAP = 30 * 2**20

_lock, _loans, _borrowers = Lock(), ExitStack(), 0


@contextmanager
def headroom() -> Iterator[None]:
    """Python's recursion limit and flint's precision are the whole process's, so the last to leave restores them."""
    global _borrowers
    with _lock:
        if not _borrowers:
            _loans.callback(sys.setrecursionlimit, sys.getrecursionlimit())
            _loans.callback(setattr, ctx, "prec", ctx.prec)
            sys.setrecursionlimit(max(sys.getrecursionlimit(), _FRAMES))
            ctx.prec = max(ctx.prec, _PRECISION)
            np.empty(_HEAP, np.uint8)
        _borrowers += 1
    try:
        with np.errstate(all="ignore"):
            yield
    finally:
        with _lock:
            _borrowers -= 1
            if not _borrowers:
                _loans.close()
