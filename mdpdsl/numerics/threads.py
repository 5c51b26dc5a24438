"""Two threads for the few passes that are long enough to gain from them, and one for everything else."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import TYPE_CHECKING

from mdpdsl.numerics.tuning import BLAS_STATES, THREAD_ENTRIES

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController


def in_halves(work: Callable[[int, int], object], count: int, size: int) -> None:
    """Run `work(first, last)` over 0 .. count - 1. It must release the GIL to gain, and its halves be independent."""
    if size < THREAD_ENTRIES or (os.cpu_count() or 1) < 2:
        work(0, count)
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as pool:
        other = pool.submit(work, count // 2, count)
        work(0, count // 2)
        other.result()


def one_blas_thread(n_states: int) -> AbstractContextManager[object]:
    """Our dense matrices are small, and on a busy machine BLAS threads spend far longer waiting than working."""
    return nullcontext() if n_states < BLAS_STATES else _thread_pools().limit(limits=1, user_api="blas")


@cache
def _thread_pools() -> "ThreadpoolController":
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
