"""A progress bar on a terminal's standard error, for work that turns out to be long."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

from mdpdsl.core.progress import listening

_DELAY = 0.7
_REFRESH = 0.1


@contextmanager
def showing_progress() -> Iterator[None]:
    if not sys.stderr.isatty():
        yield
        return
    bar = _Bar()
    bar.start()
    try:
        with listening(bar.hear):
            yield
    finally:
        bar.done.set()
        bar.join()


class _Bar(Thread):
    """It draws from its own thread, so the work pays only for storing what it announces."""

    def __init__(self) -> None:
        super().__init__(daemon=True)
        self.done = Event()
        self.latest: tuple[str, float | None] | None = None

    def hear(self, activity: str, fraction: float | None) -> None:
        self.latest = activity, fraction

    def run(self) -> None:
        if self.done.wait(_DELAY):
            return
        from rich.console import Console
        from rich.live import Live
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        from mdpdsl.core.diagnostics import printable

        with Live(console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False) as live:
            while not self.done.wait(_REFRESH):
                activity, fraction = self.latest or ("working", None)
                line = Table.grid(padding=(0, 1))
                line.add_row(ProgressBar(None if fraction is None else 1, fraction or 0, 24), Text(printable(activity)))
                live.update(line, refresh=True)
