"""Running independent tasks here, in several processes, or on a Dask cluster."""

import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Executor, Future, ProcessPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager
from multiprocessing import get_context
from typing import TYPE_CHECKING, TypeAlias, TypeVar

from mdpdsl.core.diagnostics import Diagnostic, SpecError, import_extra
from mdpdsl.questions.arguments import check_count

if TYPE_CHECKING:
    from distributed import Client

T = TypeVar("T")
R = TypeVar("R")
Finished: TypeAlias = Iterator[tuple[int, R | BaseException]]  # each task's position as it finishes, and its outcome

_MOST_JOBS = 1024
_MOST_ON_WINDOWS = 61  # workers that Python's process pool takes there
_SECONDS_TO_CONNECT = 5


@contextmanager
def running(
    work: Callable[[T], R], tasks: Sequence[T], executor: Executor | None, jobs: int | None, scheduler: str | None
) -> Iterator[Finished[R]]:
    """In this process, unless told where. On the way out, tasks that have not begun are dropped."""
    if sum(each is not None for each in (executor, jobs, scheduler)) > 1:
        raise SpecError("choose one of an executor, --jobs and --scheduler")
    check_count("jobs", jobs, 1, _MOST_JOBS)
    with ExitStack() as cleanup:
        futures: dict[Future[R], int] = {}
        if jobs is not None and jobs > 1:
            workers = min(jobs, _MOST_ON_WINDOWS) if sys.platform == "win32" else jobs
            # Forking is unsafe once there are threads. Ctrl-C ends a worker at once, and with no traceback.
            executor = ProcessPoolExecutor(
                workers, get_context("spawn"), signal.signal, (signal.SIGINT, signal.SIG_DFL)
            )
            cleanup.callback(executor.shutdown, cancel_futures=True)  # cancelling from outside would race with it
        else:
            if scheduler is not None:
                executor = cleanup.enter_context(_dask_client(scheduler)).get_executor(pure=False)
            cleanup.callback(lambda: [future.cancel() for future in futures])
        if executor is None:
            yield ((position, _attempt(work, task)) for position, task in enumerate(tasks))
        else:
            futures.update((executor.submit(work, task), position) for position, task in enumerate(tasks))
            yield ((futures[future], _outcome(future)) for future in as_completed(futures))


def _attempt(work: Callable[[T], R], task: T) -> R | BaseException:
    try:
        return work(task)
    except Exception as error:
        return error


def _outcome(future: Future[R]) -> R | BaseException:
    return CancelledError("the task was cancelled") if future.cancelled() else future.exception() or future.result()


def _dask_client(address: str) -> "Client":
    distributed = import_extra("distributed", "cluster")
    try:
        return distributed.Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        message = f"cannot reach a Dask scheduler at {address}: {error}"
        raise SpecError(Diagnostic(message, help="use the address that `dask scheduler` prints")) from None
