"""Working through many items in blocks that fit the processor's cache, and refusing what will not fit memory."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from random import Random
from typing import TypeVar

import numpy as np

from mdpdsl.compiler.values.errors import TooLarge
from mdpdsl.compiler.values.scalars import show
from mdpdsl.core.arrays import Ints
from mdpdsl.core.limits import MAX_OUTCOMES

T = TypeVar("T")

TARGET_ROWS = 2**17
_SAMPLE_FROM = 8 * TARGET_ROWS  # rows made, after which the total is first estimated
_WORKING_BYTES = 150  # for each row in flight


@dataclass
class _Block:
    is_divisible: bool
    peak: int


class _Overfull(Exception):
    """The block must be tried again, smaller."""


_current: ContextVar[_Block | None] = ContextVar("block", default=None)


def reserve(rows: int, what: str = "outcomes", columns: int = 0) -> None:
    """Announce that this many rows are about to be made."""
    block = _current.get()
    if block:
        block.peak = max(block.peak, rows)
    if rows > 8 * TARGET_ROWS:
        if block and block.is_divisible:
            raise _Overfull
        if rows > MAX_OUTCOMES or rows * (_WORKING_BYTES + 24 * columns) > memory():
            raise TooLarge(f"this makes {show(rows)} {what} for one state, which is more than memory holds")


def in_blocks(count: int, work: Callable[[Ints], T], first: int = 1024) -> Iterator[tuple[Ints, T]]:
    """Run `work` on the items 0 .. count - 1, a block at a time. It may be run again on a part of a block."""
    done, size = 0, first
    while done < count:
        items = np.arange(done, min(done + size, count))
        block = _Block(len(items) > 1, len(items))
        token = _current.set(block)
        try:
            result = work(items)
        except _Overfull:
            size = max(1, min(len(items) // 2, len(items) * TARGET_ROWS // block.peak))
            continue
        finally:
            _current.reset(token)
        done += len(items)
        size = max(1, min(64 * len(items), len(items) * TARGET_ROWS // block.peak))
        size = count - done if count - done < 2 * size else size  # each block has its own cost, however small it is
        yield items, result


class SizeEstimate:
    """Tells early whether a pass over many items will make more than `capacity` of something.

    The items so far may be unlike the others, so the estimate comes from random samples.
    """

    def __init__(self, count: int, capacity: int, measure: Callable[[Ints], int]) -> None:
        self.count, self.capacity, self.measure = count, capacity, measure
        self.made, self._next_sample = 0, 0 if count > _SAMPLE_FROM else _SAMPLE_FROM

    def excess(self, items: Ints, made: int) -> int | None:
        """Note a finished block. Gives the total to expect, if that is too much."""
        self.made += made
        done = int(items[-1]) + 1
        if self.made > self.capacity:
            return self.made * self.count // done
        if self.made < self._next_sample or 4 * done > self.count:
            return None
        self._next_sample = max(16 * self.made, _SAMPLE_FROM)
        estimates, random = [], Random(done)
        for _ in range(3):
            estimates.append(self._estimate(np.array(random.choices(range(self.count), k=2048))))
            if estimates[-1] <= 1.25 * self.capacity:
                return None
        return min(estimates)

    def _estimate(self, sample: Ints) -> int:
        made = 0
        for items, part in in_blocks(len(sample), lambda block: self.measure(sample[block]), first=16):
            made, seen = made + part, int(items[-1]) + 1
            if made > TARGET_ROWS and seen >= 4:
                break
        return made * self.count // seen


@cache
def memory() -> int:
    """The bytes that this process may use, as far as the system reports them."""
    limits = [2**44]
    with suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    with suppress(OSError, ValueError):
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    with suppress(ImportError):
        import resource

        limits.append(resource.getrlimit(resource.RLIMIT_AS)[0])
    return min(limit for limit in limits if limit > 0)


def capacity(limit: int, bytes_each: int) -> tuple[int, str]:
    """How many of something a model may have, and the words for that."""
    fitting = memory() // bytes_each
    return (limit, f"the limit is {limit:,}") if limit <= fitting else (fitting, f"memory holds about {fitting:,}")
